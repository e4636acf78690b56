// Which pixel values mean black and white. This is learned from the training images and stored in the model,
// so that 12-bit or float data keeps its brightness from image to image.
#pragma once

#include <array>
#include <string>

#include "fernery/core/archive.hpp"
#include "fernery/core/image.hpp"

namespace fernery {

/// value × gain + offset brings a pixel to the scale on which features work: 0 for black, 255 for white.
struct Scaling {
  float gain = 1, offset = 0;
};

class PixelRange {
 public:
  struct Extent {
    float low = 1, high = 0;
    bool seen() const { return low <= high; }
    void include(Extent other);
  };
  /// An image's least and greatest values, or 0 and 255 for bytes. Throws InvalidInput for NaN or infinity.
  static Extent measure(const ImageView& image);

  /// Widens the range to hold an image, less any hot pixels and marks for missing data. Throws InvalidInput
  /// for NaN or infinite pixels.
  void include(const ImageView& image);
  void include(const PixelRange& other);

  /// Checks an image and says how to scale it. A type that training saw uses the learned range: 0-255 for
  /// bytes, 0 to the next power of two for 16 bits, 0-1 or 0-255 for floats, or else the extremes seen.
  /// Another type is converted by its full scale (255, 65535 or 1), provided that training data had its own
  /// type's full scale. Anything else, or a picture on a plainly different scale, throws InvalidInput.
  /// A range that has seen nothing goes by full scales alone.
  Scaling scaling(const ImageView& image) const;
  /// The same with no check, for a part of a checked image, whose own values say nothing of its scale.
  Scaling scaling(PixelType type) const;

  void write(Archive& archive, const std::string& name) const;
  static PixelRange read(const Archive& archive, const std::string& name);

 private:
  Extent black_to_white(PixelType type) const;
  void check_scale(const ImageView& image, Extent extremes) const;

  std::array<Extent, 3> extents_;      // by PixelType
  std::array<float, 3> dimmest_ = {};  // the least peak of a training image with detail, or 0 if unknown
};

}  // namespace fernery
