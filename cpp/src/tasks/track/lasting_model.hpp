// What the target has looked like over the whole video: a filter that keeps rehearsing a bounded store of
// trusted observations, the first among them, and of look-alikes.
#pragma once

#include <deque>

#include "fernery/core/random.hpp"
#include "tasks/track/observation.hpp"

namespace fernery::track {

class LastingModel {
 public:
  LastingModel(const TaperedWindow& window, Observation first);

  const CorrelationFilter& filter() const { return filter_; }
  /// The pose of the last observation that was learned.
  const Pose& trusted_pose() const { return trusted_pose_; }

  /// Learns an observation only once a few more have followed it. The frames just before a loss tend to show
  /// part of whatever hides the target, and discard_pending() takes them back.
  void submit(Observation observation, Random& random);
  void discard_pending() { pending_.clear(); }

  /// Learns and stores a window that is not the target.
  void reject(View look_alike, float rate, Random& random);

  /// Learns again from one stored observation and a few stored look-alikes.
  void rehearse(Random& random);

 private:
  std::vector<Example> examples_of(const Observation& observation) const {
    return observation.examples(filter_.respond(observation.surroundings()));
  }

  CorrelationFilter filter_;
  Pose trusted_pose_;
  std::vector<Observation> observations_;
  std::deque<Observation> pending_;
  std::vector<View> look_alikes_;
};

}  // namespace fernery::track
