// What the colour ferns say about a whole box: whether it stands out from its surroundings in the target's
// colours as the target does, and where in the frame something does.
#pragma once

#include "tasks/track/colour_ferns.hpp"

namespace fernery::track {

class ColourWitness {
 public:
  /// The ferns must outlive the witness.
  ColourWitness(const ColourFerns& ferns, const Frame& frame, const Pose& target);

  /// Notes how well the target stands out in this frame.
  void learn(const Frame& frame, const Pose& target);

  /// What to add to a filter's score at a pose. It is near 0 for a target that has the colours of its
  /// surroundings. It counts most for a plain one, of which a filter sees only the outline.
  float evidence(const Frame& frame, const Pose& pose) const;

  /// The few places in a region that stand out most, with a given size and angle, or none if colour says
  /// little.
  std::vector<Pose> search(const Frame& frame, const Box& region, const Pose& shape) const;

  /// From 0, for a target with texture, to 1 for one of a single flat colour.
  float plainness() const;

 private:
  /// The mean posterior inside a box less that beside it, from -1 to 1.
  float contrast(const Frame& frame, const Pose& pose) const;

  const ColourFerns& ferns_;
  float spread_, usual_contrast_;
};

}  // namespace fernery::track
