// Ferns that tell an object from its background, as one number for each code.
#pragma once

#include <cmath>

#include "fernery/learn/fern_counts.hpp"

namespace fernery {

constexpr int kBackgroundLabel = 0, kObjectLabel = 1;

/// P(code | class) = count / total + floor.
struct Likelihood {
  float total, floor;

  float of(uint32_t count) const { return static_cast<float>(count) / total + floor; }
};

/// log P(code | object) - log P(code | background) for each fern and code, given likelihood(a class's number
/// of examples) -> Likelihood.
template <class Smoothing>
std::vector<float> log_odds(const FernCounts& counts, const Smoothing& likelihood) {
  const Likelihood object = likelihood(static_cast<float>(counts.examples(kObjectLabel)));
  const Likelihood background = likelihood(static_cast<float>(counts.examples(kBackgroundLabel)));
  const uint32_t *in_objects = counts.counts(kObjectLabel), *in_background = counts.counts(kBackgroundLabel);
  std::vector<float> odds(static_cast<size_t>(counts.ferns()) << counts.bits());
  for (size_t i = 0; i < odds.size(); ++i)
    odds[i] = std::log(object.of(in_objects[i]) / background.of(in_background[i]));
  return odds;
}

}  // namespace fernery
