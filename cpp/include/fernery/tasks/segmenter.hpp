// A class for every pixel. Train it in Python; docs/methods/segment.md describes the method.
#pragma once

#include <memory>

#include "fernery/core/threads.hpp"
#include "fernery/core/volume.hpp"

namespace fernery {

/// Immutable, and safe to use from many threads. A large image runs in tiles, within about half a gigabyte.
class Segmenter {
 public:
  static constexpr float kMaxClassWeight = 1e6F;

  explicit Segmenter(const Archive& archive);
  static Segmenter load(const std::filesystem::path& path) { return load_model<Segmenter>(path); }
  const Archive& archive() const { return archive_; }

  /// Each class as the training masks wrote it: a value, a palette index, or a colour as 0xRRGGBB.
  Span<const int64_t> class_values() const;
  /// Red, green and blue for each class.
  Span<const uint8_t> class_colours() const;
  int classes() const { return static_cast<int>(class_values().size()); }
  /// Of the training images. Grey and RGB images stand in for each other.
  int channels() const;
  /// Pixels between those that the forests classify.
  int step() const;
  int stages() const;
  bool has_prior() const;
  /// That of the training volumes, as in Volume, or 0 for a model of pictures.
  double gap() const;

  /// The same model, with each class's probability multiplied by a factor before all are brought back to a
  /// sum of 1. They are in the order of class_values(), and replace any that the model had. It costs nothing.
  Segmenter with_class_weights(Span<const float> weights) const;

  /// Each pixel's class, as a position in class_values().
  Plane<uint8_t> predict(const ImageView& image, const Execution& execution = {}) const;
  /// The same into height × width bytes. `tile` is the largest side of a tile, or 0 to choose it by memory;
  /// it never changes the result.
  void predict(const ImageView& image, uint8_t* labels, const Execution& execution = {}, int tile = 0) const;
  /// Writes height × width × classes() probabilities.
  void predict_proba(const ImageView& image, float* probabilities, const Execution& execution = {},
                     int tile = 0) const;
  /// Writes height × width values from 0 to 1: one less the lead of the likeliest class over the next.
  void uncertainty(const ImageView& image, float* values, const Execution& execution = {},
                   int tile = 0) const;

  /// Where to write a slab's answers, slice after slice, each as the functions above do. Any may be null.
  struct Maps {
    uint8_t* labels = nullptr;
    float *probabilities = nullptr, *uncertainty = nullptr;
    ptrdiff_t stride = 0;  ///< pixels from one row to the next, or 0 for the width
  };
  /// Some slices of a volume, with exactly the answers that they have in the whole. Memory stays within about
  /// a gigabyte at any depth. A model of pictures takes only volumes of one slice.
  void predict(const Volume& volume, Slab slab, const Maps& maps, const Execution& execution = {},
               int tile = 0) const;
  /// For Volume::scalings.
  std::vector<Scaling> meter(const Volume& volume, const Execution& execution = {}) const;

 private:
  struct Parts;

  Archive archive_;
  std::shared_ptr<const Parts> parts_;
  Span<const float> weights_;  // in the archive, or empty
};

}  // namespace fernery
