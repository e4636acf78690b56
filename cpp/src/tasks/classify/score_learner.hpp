// From class scores to probabilities. Ferns or a forest, grown on the softmax of standardised held-out
// scores, learn which classes are mistaken for which. Their averaged posterior p is flat, as an average is,
// so the probabilities are the softmax of a × log(p + floor) + b × score, with a and b fitted on held-out
// images.
#pragma once

#include <variant>

#include "fernery/learn/table_models.hpp"

namespace fernery {

class ScoreLearner {
 public:
  explicit ScoreLearner(const Archive& archive);

  int classes() const;
  /// In place, for one or more rows of scores.
  void standardise(Span<float> scores) const;
  /// From one row of standardised scores. Their softmax is the probabilities.
  std::vector<float> logits(const std::vector<float>& scores) const;

 private:
  std::variant<TableFerns, TableForest> learner_;
  std::vector<float> means_, gains_;  // standardise each class's score
  float sharpness_, floor_, posterior_weight_, score_weight_;
};

}  // namespace fernery
