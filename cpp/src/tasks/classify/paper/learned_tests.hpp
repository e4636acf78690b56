// Ferns or a forest whose tests look at learned linear scores of a window's pyramids, not at single bins.
//
// The scores are linear in the bins' square roots, whose products are Hellinger's kernel. That is close to
// the SVM's χ² kernel, at the cost of one product for each class rather than for each support vector.
#pragma once

#include "fernery/learn/linear_map.hpp"
#include "tasks/classify/paper/describer.hpp"
#include "tasks/classify/score_learner.hpp"

namespace fernery {

/// The roots of windows' descriptors, with a part for each cue and level.
Descriptions rooted(Span<const uint8_t> descriptors, const std::vector<int32_t>& parts);

class LearnedTests {
 public:
  /// Reads the sections "scorer" and "stack".
  LearnedTests(const Archive& section, const std::vector<int32_t>& parts);

  int classes() const { return learner_.classes(); }
  /// descriptors × classes.
  std::vector<float> linear_scores(Span<const uint8_t> descriptors) const;
  /// From rows of linear scores.
  std::vector<float> logits(std::vector<float> scores) const;

 private:
  std::vector<int32_t> parts_;
  LinearMap scorer_;
  ScoreLearner learner_;
};

}  // namespace fernery
