#include "tasks/classify/familiarity.hpp"

#include <algorithm>
#include <cmath>

namespace fernery {
namespace {

constexpr float kLargest = 1e9F;
// Enough that single precision keeps the likeliest class ahead.
constexpr float kLeastTrust = 0.01F;

std::vector<float> copy_of(Span<const float> values) { return {values.begin(), values.end()}; }

}  // namespace

Familiarity::Familiarity(const Archive& section, int classes)
    : gains_(copy_of(section.get_within<float>("gains", {classes}, 0, kLargest))),
      held_out_(copy_of(section.get_within<float>("held_out", {Archive::kAny}, -kLargest, kLargest))),
      strange_(section.scalar<float>("strange", -kLargest, kLargest)),
      usual_(section.scalar<float>("usual", strange_, kLargest)) {
  require_intact(!held_out_.empty() && std::is_sorted(held_out_.begin(), held_out_.end()),
                 "its held-out evidence is not in order");
}

Assessment Familiarity::assess(Opinion opinion) const {
  float evidence = -kLargest;
  for (size_t c = 0; c < gains_.size(); ++c) evidence = std::max(evidence, gains_[c] * opinion.supports[c]);
  const auto less = std::lower_bound(held_out_.begin(), held_out_.end(), evidence) - held_out_.begin();

  std::vector<float>& probabilities = opinion.classification.probabilities;
  const float trust = evidence >= usual_     ? 1
                      : evidence <= strange_ ? 0
                                             : (evidence - strange_) / (usual_ - strange_);
  const float even = 1.F / static_cast<float>(probabilities.size());
  const float allowed = std::max(trust, kLeastTrust) * (1 - even);
  const float lead = probabilities[opinion.classification.label] - even;
  if (trust < 1 && lead > allowed) {
    for (float& probability : probabilities) probability = even + (probability - even) * (allowed / lead);
  }
  return {std::move(opinion.classification), static_cast<float>(less) / static_cast<float>(held_out_.size())};
}

}  // namespace fernery
