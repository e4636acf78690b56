// How this target has scored so far. A car matches what was learned of it closely, and a runner never does,
// so a score means nothing until it is set against the usual one.
#pragma once

#include <algorithm>

namespace fernery::track {

class ScoreRecord {
 public:
  /// Notes a frame in which the target was seen: the mean of both filters' scores, and the lasting one's.
  void add(float score, float lasting) {
    usual_ += kUsualRate * (score - usual_);
    recent_lasting_ += kRecentRate * (lasting - recent_lasting_);
  }

  float usual() const { return usual_; }
  float recent_lasting() const { return recent_lasting_; }

  /// A score, raised as far as the usual one falls short of a rigid target's, with other evidence added. What
  /// it gains fades out towards a score of 1, so that high ones stay apart.
  float confidence(float score, float evidence) const {
    const float gain = score * (std::clamp(kRigid / usual_, 1.F, kMostRaise) - 1) + evidence;
    return score + std::min(gain, gain * std::clamp(2 * (1 - score), 0.F, 1.F));
  }
  /// From 0, for a target that usually scores as a rigid one does, to 1 for one that keeps changing.
  float restlessness() const { return std::clamp((kRigid - usual_) / (kRigid - kRestless), 0.F, 1.F); }
  /// From 0 to 1, which it is only for a target whose look hardly changes at all.
  float rigidity() const { return std::clamp((usual_ - kRigid) / (kUnchanging - kRigid), 0.F, 1.F); }

 private:
  // The usual scores of three kinds of target.
  static constexpr float kRestless = 0.55F, kRigid = 0.8F, kUnchanging = 0.9F;
  // With any more, background would pass for the target.
  static constexpr float kMostRaise = 1.6F;
  static constexpr float kUsualRate = 0.03F, kRecentRate = 0.2F;

  float usual_ = 0.6F;  // a new target has the benefit of the doubt
  float recent_lasting_ = 1;
};

}  // namespace fernery::track
