// Finds a part by its edges.
#pragma once

#include "tasks/planar/silhouette.hpp"
#include "tasks/planar/symmetry.hpp"

namespace fernery::planar {

/// What counts as a copy. Zooms are from the stored picture to the frame.
struct EdgeRules {
  Motion motion;
  float least_zoom, most_zoom, least_score;
  bool strict;
  bool has_keypoints;  ///< which give hints
};

class EdgeFinder {
 public:
  /// Throws InvalidInput if the picture's edges could not fix a pose.
  EdgeFinder(const Grey& picture, const Grey& mask, const EdgeRules& rules);

  /// Every copy, or at least one, best first. `hints` are poses to try besides those that the search gives.
  std::vector<Placement> find(const ScaleSpace& frame, Span<const Placement> hints, bool all) const;

 private:
  struct Fit;

  Fit refine(EdgeProbe& probe, const Homography& guess, Motion motion, int level) const;
  Fit best_turn(EdgeProbe& probe, const Placement& rough, Motion motion, int level) const;
  float tilt(const Homography& pose) const;
  float merit(const Placement& fit) const;
  float least_score(const Fit& fit, bool is_hinted) const;
  Verdict judge(const EdgeProbe& probe, const Fit& fit) const;
  std::vector<Placement> choose(EdgeProbe& probe, std::vector<Fit> fits) const;

  EdgeRules rules_;
  Subject subject_;
  Shape shape_;
  Symmetry symmetry_;
  std::optional<Silhouette> silhouette_;
};

}  // namespace fernery::planar
