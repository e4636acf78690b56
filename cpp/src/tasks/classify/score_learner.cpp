#include "tasks/classify/score_learner.hpp"

#include <cmath>

#include "fernery/learn/softmax.hpp"

namespace fernery {
namespace {

std::variant<TableFerns, TableForest> read_learner(const Archive& archive) {
  const std::string learner = archive.text("learner");
  if (learner == "ferns") return TableFerns(archive.section(learner));
  require_intact(learner == "forest", "its learner is unknown");
  return TableForest(archive.section(learner));
}

}  // namespace

ScoreLearner::ScoreLearner(const Archive& archive)
    : learner_(read_learner(archive)),
      sharpness_(archive.scalar<float>("sharpness", 0, 1e3F)),
      floor_(archive.scalar<float>("floor", 1e-12F, 1)),
      posterior_weight_(archive.scalar<float>("posterior_weight", 0, 1e3F)),
      score_weight_(archive.scalar<float>("score_weight", 0, 1e3F)) {
  const size_t columns = std::visit([](const auto& learner) { return learner.columns(); }, learner_);
  require_intact(columns == static_cast<size_t>(classes()), "its learner takes ", columns, " scores for ",
                 classes(), " classes");
  const Span<const float> means = archive.get_within<float>("means", {classes()}, -1e6F, 1e6F);
  const Span<const float> gains = archive.get_within<float>("gains", {classes()}, 0, 1e6F);
  means_.assign(means.begin(), means.end());
  gains_.assign(gains.begin(), gains.end());
}

int ScoreLearner::classes() const {
  return std::visit([](const auto& learner) { return learner.classes(); }, learner_);
}

void ScoreLearner::standardise(Span<float> scores) const {
  for (size_t i = 0; i < scores.size(); ++i)
    scores[i] = (scores[i] - means_[i % means_.size()]) * gains_[i % means_.size()];
}

std::vector<float> ScoreLearner::logits(const std::vector<float>& scores) const {
  const std::vector<float> shares = softmax(scores, sharpness_);
  const TableView row = TableView::by_rows(shares.data(), 1, shares.size());
  std::vector<float> logits =
      std::visit([&](const auto& learner) { return learner.predict(row, {1}); }, learner_);
  for (size_t c = 0; c < logits.size(); ++c)
    logits[c] = posterior_weight_ * std::log(logits[c] + floor_) + score_weight_ * scores[c];
  return logits;
}

}  // namespace fernery
