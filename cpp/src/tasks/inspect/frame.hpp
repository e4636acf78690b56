// The size and channels to which every image is brought.
#pragma once

#include "fernery/core/pixel_range.hpp"

namespace fernery::inspection {

class Frame {
 public:
  static constexpr int kLeastSide = 32, kMostSide = 1 << 14, kMostChannels = 32;
  /// In all the channels together.
  static constexpr int kMostValues = 1 << 27;

  /// Reads "frame" (width, height and channels) and "range".
  explicit Frame(const Archive& archive);

  int width() const { return width_; }
  int height() const { return height_; }
  int channels() const { return channels_; }
  /// Cells across and down at a level of the pyramid. Each level has half as many as the last.
  int columns(int level) const;
  int rows(int level) const;
  /// The last level is the first with no more than about 20 × 20 cells, and there are at least three.
  int levels() const;

  /// The image stretched to the frame, from 0 to 255. Grey and RGB are converted to one another.
  Planes read(const ImageView& image) const;

  /// A grey plane of the frame's size at about 128 × 128 pixels' area, with sides that 4 divides.
  Plane<float> thumbnail(const Plane<float>& grey) const;
  int thumbnail_width() const { return thumbnail_side(width_); }
  int thumbnail_height() const { return thumbnail_side(height_); }
  /// The frame's pixels in one of the thumbnail's.
  float thumbnail_spacing() const;

 private:
  int thumbnail_side(int side) const;

  int width_, height_, channels_;
  PixelRange range_;
};

}  // namespace fernery::inspection
