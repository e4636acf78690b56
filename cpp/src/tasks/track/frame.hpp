// The current frame, ready to be sampled at any pose.
#pragma once

#include "tasks/track/exposure.hpp"
#include "tasks/track/kernels.hpp"
#include "tasks/track/pose.hpp"

namespace fernery::track {

/// A grid of samples. Their hues are shares of their brightness, so shading does not change them.
struct ColourPatch {
  Plane<float> red_green, yellow_blue, brightness;

  ColourRows rows() const { return {red_green.row(0), yellow_blue.row(0), brightness.row(0)}; }
};

class Frame {
 public:
  /// An image must stay alive while colours() and expose_for() are used.
  Frame(const ImageView& first, const Box& target);
  /// Throws InvalidInput, and changes nothing, if the image has another size or type than the first, or
  /// pixels that are not finite.
  void assign(const ImageView& image);
  /// Says where the target is, so that later frames are scaled to show it well.
  void expose_for(const Box& target) { exposure_.meter(image_, target); }

  Box bounds() const { return image_.bounds(); }

  /// The share of a pose's box that is inside the frame, or of the frame that is inside a larger box.
  float share_inside(const Pose& pose) const {
    const Box box = pose.box();
    return intersection(box, bounds()).area() / std::min(box.area(), bounds().area());
  }

  /// The level of the pyramid, each half the size of the last, that suits samples this many pixels apart.
  int level_for(float spacing) const;

  /// Fills a plane with the brightness inside a rectangle.
  template <class Value>
  void sample(const Pose& region, int level, Plane<Value>& patch) const {
    // Sampling the rows' padding too costs less than a call for each row.
    sample_patch(levels_[level], region.grid(patch.width(), patch.height(), std::ldexp(1.F, level)),
                 static_cast<int>(patch.stride()), patch.height(), patch.row(0));
  }

  /// The pixels nearest to a grid over a rectangle. A frame without three channels is grey.
  ColourPatch colours(const Pose& region, int columns, int rows) const;

 private:
  ImageView image_;
  Exposure exposure_;
  Scaling scaling_;
  std::vector<Grey> levels_;
};

}  // namespace fernery::track
