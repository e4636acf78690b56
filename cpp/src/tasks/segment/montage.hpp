// One picture that stands for a volume when its light is metered, so that all its slices are scaled alike.
// It is bands of rows from all through the volume, one below another: the whole volume, if that is small.
#pragma once

#include "fernery/core/threads.hpp"
#include "fernery/core/volume.hpp"

namespace fernery::segment {

class Montage {
 public:
  Montage(const Volume& volume, const Execution& execution);
  Montage(const Montage&) = delete;
  Montage& operator=(const Montage&) = delete;

  /// Of a volume of one slice, that slice, which lasts until the volume is read again.
  const ImageView& view() const { return view_; }

 private:
  Buffer<uint8_t> bytes_;
  ImageView view_;
};

/// Throws InvalidInput unless slice z is finite, and has the type and channels of `like`.
void check_slice(const ImageView& slice, int z, const ImageView& like);

}  // namespace fernery::segment
