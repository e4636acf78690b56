#include "tasks/segment/cascade.hpp"

namespace fernery::segment {
namespace {

constexpr float kLargestWeight = 1e3F;
constexpr int kStageWeights = 3;

std::vector<float> read_weights(const Archive& archive, const std::string& name, int count) {
  const Span<const float> values = archive.get_within<float>(name, {count}, -kLargestWeight, kLargestWeight);
  return {values.begin(), values.end()};
}

// Pixels from a node to the farthest that its tests of the context, or else of the image, depend on.
int reach_of(const Stage& stage, bool of_context) {
  int reach = 0;
  for (const BoxTest& test : stage.tests()) {
    if ((test.pyramid == kContext) != of_context) continue;
    const int cells = std::max({std::abs(test.first.dx), std::abs(test.first.dy), std::abs(test.second.dx),
                                std::abs(test.second.dy)});
    // Interpolation reads a cell and a half further, and pooling takes in up to one cell more.
    const int pooled = of_context ? 1 << test.level : FilterPyramid::margin(test.level);
    reach = std::max(reach, ((2 * cells + 3) << test.level) / 2 + pooled);
  }
  return reach;
}

}  // namespace

Refinement::Refinement(const Archive& archive, int classes)
    : passes_(archive.scalar<int32_t>("passes", 0, kMaxSmoothingPasses)),
      sharpness_(archive.scalar<float>("sharpness", 0, kMaxSharpness)),
      weights_(read_weights(archive, "weights", kStageWeights + Expectation::kTerms)),
      biases_(read_weights(archive, "biases", classes)) {}

void Refinement::apply(const Scene& scene, Lattice& lattice, const Lattice* earlier,
                       const Expectation& expected, const Execution& execution) const {
  scene.check(lattice);
  for (int pass = 0; pass < passes_; ++pass) lattice.smooth(pass, scene.guide(sharpness_), execution);
  Fusion fusion = {weights_[0], weights_[1], earlier != nullptr ? weights_[2] : 0, earlier, {1, 1, biases_}};
  if (!expected.terms.empty()) {
    fusion.grid = {expected.columns, expected.rows,
                   std::vector<float>(expected.terms.size() / Expectation::kTerms)};
    for (size_t i = 0; i < fusion.grid.scores.size(); ++i) {
      float& score = fusion.grid.scores[i] = biases_[i % biases_.size()];
      for (int term = 0; term < Expectation::kTerms; ++term)
        score += weights_[kStageWeights + term] * expected.terms[i * Expectation::kTerms + term];
    }
  }
  lattice.fuse(fusion, scene.placement(), execution);
}

Cascade::Cascade(const Archive& archive, int channels, int words, int classes, int step_log2)
    : step_log2_(step_log2) {
  const int count = archive.scalar<int32_t>("stages", 1, kMaxStages), step = 1 << step_log2;
  for (int k = 0; k < count; ++k) {
    const std::string name = "stage" + std::to_string(k);
    const Stage& stage = stages_.emplace_back(archive.section(name));
    refinements_.emplace_back(archive.section(name), classes);
    require_intact(stage.classes() == classes, name, " has the wrong classes");
    for (const BoxTest& test : stage.tests())
      require_intact(Scene::can_run(test, channels, words, k > 0 ? classes : 0, step_log2), name,
                     " has a bad test");
  }
  margins_.resize(count + 1);
  for (int k = count - 1, needed = 0; k >= 0; --k) {
    // One node more for interpolation or for centring the context, and one for rounding to nodes.
    margins_[k] = needed + (refinements_[k].reach() + 2) * step;
    needed = margins_[k] + reach_of(stages_[k], true);
    margins_.back() =
        std::max(margins_.back(), margins_[k] + std::max(reach_of(stages_[k], false), 2 * step));
  }
}

Lattice Cascade::run(Scene& scene, const IntBox& wanted, const Expectation& expected,
                     const Execution& execution) const {
  const auto run_stage = [&](size_t k, const Lattice* earlier) {
    const IntBox region = wanted.widened(margins_[k], scene.bounds().width(), scene.bounds().height());
    Lattice lattice = scene.classify(stages_[k], step_log2_, region, {}, execution);
    refinements_[k].apply(scene, lattice, earlier, expected, execution);
    return lattice;
  };
  Lattice result = run_stage(0, nullptr);
  for (size_t k = 1; k < stages_.size(); ++k) {
    scene.set_context(result, execution, expected.across, expected.down);
    result = run_stage(k, &result);
  }
  return result;
}

}  // namespace fernery::segment
