// An inspector's steps: describe an image, measure each part of the description, and fuse the maps.
#pragma once

#include "tasks/inspect/describer.hpp"
#include "tasks/inspect/measure.hpp"

namespace fernery::inspection {

/// From the sections "measure0" and on: Gaussians for the blocks of each level but the last, examples for
/// those, ranges for the streaks and flatness, and stored blocks for the first level again.
class Measures {
 public:
  Measures(const Archive& archive, const Describer& describer);

  /// Each measure's distances, smoothed by its section's "blur".
  Planes maps(const Description& description, const Execution& execution) const;

 private:
  struct Step {
    std::unique_ptr<Measure> measure;
    int part;
    float blur;
  };
  std::vector<Step> steps_;
};

/// Joins the maps on the first level's cells. Each becomes (distance - "usual") × "gains", which its section
/// "scale0" and on gives for every cell, and the result is the 4-norm of their positive parts: so maps that
/// agree add a little, and one alone is enough.
class Fusion {
 public:
  Fusion(const Archive& archive, const Describer& describer);

  /// The map of a part in this pose, as it lies in the image. What the frame did not hold at rest is 0.
  Plane<float> fuse(const Planes& maps, Pose pose) const;

 private:
  struct Scale {
    int level;
    Span<const float> usual, gains;
  };
  Archive archive_;
  std::vector<Scale> scales_;
};

float peak(const Plane<float>& map);

/// A region of a map brought to a larger size, bilinearly.
Plane<float> enlarge(const Plane<float>& map, const Box& region, int width, int height);

struct Model {
  explicit Model(const Archive& archive)
      : describer(archive), measures(archive, describer), fusion(archive, describer) {}

  /// The fused map of an image, on the first level's cells.
  Plane<float> map(const ImageView& image, const Execution& execution) const;

  Describer describer;
  Measures measures;
  Fusion fusion;
};

}  // namespace fernery::inspection
