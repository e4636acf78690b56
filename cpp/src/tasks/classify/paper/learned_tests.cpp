#include "tasks/classify/paper/learned_tests.hpp"

#include "features/local_kernels.hpp"

#include <cmath>

namespace fernery {

Descriptions rooted(Span<const uint8_t> descriptors, const std::vector<int32_t>& parts) {
  Descriptions roots(descriptors.size() / DescriptionsView{0, parts}.length(), parts);
  FERNERY_DISPATCH(root_bytes)(descriptors.data(), roots.bytes.size(), roots.bytes.data());
  // A level's bins add up to the same in every window, so its roots have one norm; this brings that near 1.
  for (size_t i = 0; i < roots.scales.size(); ++i)
    roots.scales[i] = 0.1F / std::sqrt(static_cast<float>(parts[i % parts.size()]));
  return roots;
}

LearnedTests::LearnedTests(const Archive& section, const std::vector<int32_t>& parts)
    : parts_(parts), scorer_(section.section("scorer"), parts), learner_(section.section("stack")) {
  require_intact(scorer_.outputs() == classes(), "its stages have different classes");
}

std::vector<float> LearnedTests::linear_scores(Span<const uint8_t> descriptors) const {
  return scorer_.apply(rooted(descriptors, parts_).view());
}

std::vector<float> LearnedTests::logits(std::vector<float> scores) const {
  learner_.standardise(scores);
  for (auto row = scores.begin(); row != scores.end(); row += classes()) {
    const std::vector<float> found = learner_.logits({row, row + classes()});
    std::copy(found.begin(), found.end(), row);
  }
  return scores;
}

}  // namespace fernery
