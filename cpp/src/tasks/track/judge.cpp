#include "tasks/track/judge.hpp"

namespace fernery::track {

Peak Judge::inspect(const Pose& pose, int reach) const {
  const View view(frame, window, pose, reach);
  Peak peak = find_peak(filter.respond(view), view, window);
  peak.score += witness.evidence(frame, peak.pose);
  return peak;
}

Peak Judge::best_turn(const Pose& pose) const {
  Peak best = {0, 0, 0, pose};
  for (int step = 1; step < kAngles; ++step) {
    const Peak peak = inspect(pose.turned(step * kFullTurn / kAngles));
    if (peak.score > best.score) best = peak;
  }
  return best;
}

std::optional<Pose> Judge::confirm(Peak candidate, float needed) const {
  // The right size and angle can double a score, but hardly more.
  if (candidate.score < needed / 2) return std::nullopt;
  for (int round = 0; round < 2; ++round) {
    Observation seen(frame, window, {}, candidate);
    seen.probe(frame, window);
    seen.measure(filter, 2);
    candidate = inspect(seen.pose());
  }
  const Pose& pose = candidate.pose;
  const float score = filter.score(View(frame, window, pose, 0)) + witness.evidence(frame, pose);
  if (score < needed || frame.share_inside(pose) <= kPresentShare) return std::nullopt;
  return pose;
}

}  // namespace fernery::track
