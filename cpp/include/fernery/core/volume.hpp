// The caller's stack of slices, which need not all be in memory.
#pragma once

#include <functional>

#include "fernery/core/pixel_range.hpp"

namespace fernery {

struct Volume {
  int width = 0, height = 0, depth = 0;
  /// Gives a slice, counted from 0. The view must last until the next call. Calls come from the thread that
  /// started the job, in any order, and may ask for a slice again.
  std::function<ImageView(int z)> read;
  /// The distance between slices, in pixels' widths; 0 stands for that of the training volumes.
  double gap = 0;
  /// What a model's meter() gave, which saves each slab from metering again; or empty.
  std::vector<Scaling> scalings;

  Volume() = default;
  /// A picture is one slice.
  explicit Volume(const ImageView& image);
  /// A view of depth × height × width × channels values, with no padding.
  template <class T>
  Volume(const T* values, int width, int height, int depth, int channels = 1)
      : width(width), height(height), depth(depth), read([=](int z) {
          return ImageView(values + ptrdiff_t{z} * height * width * channels, width, height, channels);
        }) {}

  /// Throws InvalidInput if it is empty or past an image's limits, or if its gap is no distance.
  void check() const;
  /// read(z), checked to have the volume's size.
  ImageView slice(int z) const;
};

/// The slices of a volume from `first` up to `end`.
struct Slab {
  int first = 0, end = 0;
};

}  // namespace fernery
