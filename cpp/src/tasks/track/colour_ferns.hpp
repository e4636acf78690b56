// Ferns on one pixel's colour, counted for the target and for its surroundings. They give each pixel a
// posterior of being the target's, whatever shape that has, as histograms do in Staple (Bertinetto et al.,
// 2016).
//
// A fern's code is the step that a colour falls in along brightness and along two axes of hue. Each fern
// turns those axes and shifts the steps differently, so their mean is smooth where one histogram would be
// jagged.
#pragma once

#include "tasks/track/frame.hpp"

namespace fernery::track {

class ColourFerns {
 public:
  ColourFerns(const Frame& frame, const Pose& target);

  /// Moves the counts a share of the way to those of this frame.
  void learn(const Frame& frame, const Pose& target, float rate);

  /// For each sample, from 0 to 1.
  Plane<float> posteriors(const ColourPatch& patch) const;

 private:
  Buffer<float> in_target_, in_surroundings_, posteriors_;  // by fern and code
};

}  // namespace fernery::track
