// Finds the shift and turn that make a thumbnail agree with that of a part at rest.
//
// Both lose their smooth shading first. At a quarter of the size, every allowed shift is correlated with
// every allowed turn, as one product of byte matrices. The best few turns are refined by inverse
// compositional Gauss-Newton steps on the template's strongest edges, at half size, and the best of those in
// full.
#pragma once

#include <array>

#include "fernery/core/archive.hpp"
#include "fernery/core/byte_matrix.hpp"
#include "tasks/inspect/pose.hpp"

namespace fernery::inspection {

class Aligner {
 public:
  /// Reads "template", of the thumbnails' size, and "limits": the least and the most x, y and radians. A pose
  /// is held within them, so that a part which lies as no good one did is seen to be misplaced.
  Aligner(const Archive& archive, int width, int height);

  Pose locate(const Plane<float>& thumbnail) const;

 private:
  struct Match {
    Pose pose;
    float agreement;
  };
  /// The template's strongest edges at one size.
  struct Edges {
    Edges() = default;
    Edges(const Plane<float>& detail, size_t count);

    Buffer<float> xs, ys, values;
    std::array<Buffer<float>, 3> slopes;  ///< of the values, by x, y and radians
    std::array<std::array<double, 3>, 3> inverse_hessian = {};
    float length = 0;  ///< of the values
  };

  std::vector<Match> search(const Plane<float>& quarter) const;
  Pose refine(const Plane<float>& detail, const Edges& edges, float spacing, Pose pose) const;
  Pose within_limits(Pose pose) const;

  int width_, height_;
  Pose least_, most_;
  std::vector<float> turns_;
  ByteMatrix turned_;  ///< the template at a quarter of its size, a row a turn
  Plane<float> half_template_;
  Edges half_, full_;
};

}  // namespace fernery::inspection
