// Scores a pose by what does not change quickly: the lasting filter and the evidence of colour.
#pragma once

#include <optional>

#include "tasks/track/colour_witness.hpp"
#include "tasks/track/observation.hpp"

namespace fernery::track {

/// With no more of its box than this inside the frame, the target has left.
constexpr float kPresentShare = 0.45F;

/// A view of its members, which must outlive it.
struct Judge {
  /// How many angles go round the circle, so that any is near one of them.
  static constexpr int kAngles = 20;

  const Frame& frame;
  const TaperedWindow& window;
  const CorrelationFilter& filter;
  const ColourWitness& witness;

  /// The best place within `reach` cells of a pose.
  Peak inspect(const Pose& pose, int reach = 2) const;
  /// The best of the other angles at a place.
  Peak best_turn(const Pose& pose) const;
  /// Refines a candidate's size and angle, and returns its pose if it then scores at least `needed`.
  std::optional<Pose> confirm(Peak candidate, float needed) const;
};

}  // namespace fernery::track
