// What a plain part covers, and whether a frame contradicts it.
#pragma once

#include "tasks/planar/regions.hpp"
#include "tasks/planar/shape.hpp"

namespace fernery::planar {

/// Two points of the frame, before and past a corner of the part, between which a side runs straight on in
/// the part's own tone. So it is a piece of a larger part, unless another copy begins there.
struct Overrun {
  Point within, beyond;
};

struct Verdict {
  /// Whether the frame shows what nothing lying on, under or beside the part would explain.
  bool contradicted = false;
  std::vector<Overrun> overruns;
};

class Silhouette {
 public:
  /// Nothing unless the subject is one piece, mostly of one tone, with an outline all round.
  static std::optional<Silhouette> of(const Subject& subject);

  /// The probe has looked at the pose.
  Verdict judge(const Homography& pose, const EdgeProbe& probe, float tolerance) const;

  /// Whether the part, in a pose, covers a point of the frame or comes within its blur.
  bool covers(const Homography& pose, Point point) const;

 private:
  enum Zone : uint8_t { unsure, body, opening, rim, outside };
  class View;

  Homography to_subject_, to_zones_;
  Grey zones_;
  std::vector<Pixel> body_, deep_, rim_;  // `deep_` is a sample of the body, away from its edges if it can be
  std::vector<std::vector<Pixel>> openings_;  // holes and marks
};

}  // namespace fernery::planar
