// The frame-to-frame step: find the target near a guess, measure its size and angle, and turn what was seen
// into examples for a filter.
#pragma once

#include <array>

#include "tasks/track/correlation_filter.hpp"

namespace fernery::track {

/// The best place in a view.
struct Peak {
  float dx = 0, dy = 0;  ///< in cells, between whole shifts
  float score = 0;
  Pose pose;
};

/// Scores are first divided by 1 + inertia × (distance in cells)², so that a look-alike further off must do
/// better than the target to be taken for it.
Peak find_peak(const Response& response, const View& view, const TaperedWindow& window, float inertia = 0);

/// The target in one frame, with all that a filter needs to learn from it, now or later.
class Observation {
 public:
  /// `surroundings` may be an empty view if examples() is not needed.
  Observation(const Frame& frame, const TaperedWindow& window, View surroundings, const Peak& peak);

  const View& surroundings() const { return surroundings_; }
  /// The window on the peak.
  const View& centre() const { return centre_; }

  /// Views the window a step wider and narrower, taller and shorter, turned either way, and blurred.
  void probe(const Frame& frame, const TaperedWindow& window);
  /// Moves the pose towards the probes that a filter prefers. `boldness` scales the move.
  void measure(const CorrelationFilter& filter, float boldness);
  Pose pose() const;

  /// The target, near misses in position, size and angle with lower labels, and the background that scored
  /// highest in a filter's response to the surroundings. Call probe() first.
  std::vector<Example> examples(const Response& response) const;

 private:
  enum Axis { kWidth, kHeight, kAngle, kAxes };
  static Pose stepped(const Pose& pose, int axis, float steps);

  View surroundings_, centre_, blurred_;
  Peak peak_;
  std::array<std::array<View, 2>, kAxes> probes_;
  std::array<float, kAxes> offsets_ = {};  // of the target from the peak's pose, in steps
};

}  // namespace fernery::track
