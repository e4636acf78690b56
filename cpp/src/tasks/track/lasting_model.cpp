#include "tasks/track/lasting_model.hpp"

namespace fernery::track {
namespace {

constexpr uint32_t kMaxObservations = 48, kMaxLookAlikes = 64;
constexpr size_t kPending = 2;
constexpr int kFirstRounds = 16, kRehearsedLookAlikes = 4;
constexpr float kFirstRate = 0.5F, kNewRate = 0.08F, kRehearsalRate = 0.15F;
// The first observation is the only one that cannot have drifted, so it gets this share of rehearsals.
constexpr float kFirstShare = 0.1F;
// The chance that a new observation enters a full store. A low one makes the store reach further back.
constexpr float kAdmission = 0.3F;

}  // namespace

LastingModel::LastingModel(const TaperedWindow& window, Observation first)
    : filter_(window), trusted_pose_(first.pose()) {
  for (int round = 0; round < kFirstRounds; ++round) filter_.learn(examples_of(first), kFirstRate);
  observations_.push_back(std::move(first));
}

void LastingModel::submit(Observation observation, Random& random) {
  pending_.push_back(std::move(observation));
  if (pending_.size() <= kPending) return;
  Observation& due = pending_.front();
  trusted_pose_ = due.pose();
  filter_.learn(examples_of(due), kNewRate);
  if (observations_.size() < kMaxObservations) {
    observations_.push_back(std::move(due));
  } else if (random.uniform() < kAdmission) {
    observations_[1 + random.below(kMaxObservations - 1)] = std::move(due);
  }
  pending_.pop_front();
}

void LastingModel::reject(View look_alike, float rate, Random& random) {
  filter_.learn({{&look_alike, 0, 0, 0}}, rate);
  if (look_alikes_.size() < kMaxLookAlikes) {
    look_alikes_.push_back(std::move(look_alike));
  } else {
    look_alikes_[random.below(kMaxLookAlikes)] = std::move(look_alike);
  }
}

void LastingModel::rehearse(Random& random) {
  const uint32_t chosen = random.uniform() < kFirstShare ? 0 : random.below(observations_.size());
  std::vector<Example> examples = examples_of(observations_[chosen]);
  for (int i = 0; i < kRehearsedLookAlikes && !look_alikes_.empty(); ++i)
    examples.insert(examples.begin(), {&look_alikes_[random.below(look_alikes_.size())], 0, 0, 0});
  filter_.learn(examples, kRehearsalRate);
}

}  // namespace fernery::track
