#include "tasks/segment/cascade.hpp"

#include <optional>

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

Cascade::Cascade(const Archive& archive, int channels, int words, int classes, int step_log2) {
  const int count = archive.scalar<int32_t>("stages", 1, kMaxStages);
  for (int k = 0; k < count; ++k) {
    const std::string name = "stage" + std::to_string(k);
    const Stage& stage = stages_.emplace_back(archive.section(name));
    refinements_.emplace_back(archive.section(name), classes);
    require_intact(stage.classes() == classes, name, " has the wrong classes");
    for (const BoxTest& test : stage.tests())
      require_intact(
          Scene::can_run(test, channels, words, k > 0 ? classes : 0, k > 0 ? steps_log2_[k - 1] : 0), name,
          " has a bad test");
    const std::string coarser = name + "/coarser";
    const int most = k + 1 < count ? kMaxStepLog2 - step_log2 : 0;
    steps_log2_.push_back(step_log2 +
                          (archive.contains(coarser) ? archive.scalar<int32_t>(coarser, 0, most) : 0));
    levels_ = std::max(levels_, steps_log2_.back() + 1);
    for (const BoxTest& test : stage.tests()) levels_ = std::max(levels_, test.level + 1);
    slice_reaches_.push_back(segment::slice_reach(stage.tests()));
  }
  if (archive.contains("volume/blend")) {
    blend_ = {archive.scalar<float>("volume/blend", 0, 1),
              archive.scalar<int32_t>("volume/blend_passes", 0, kMaxSmoothingPasses)};
  }
  if (archive.contains("volume/skips"))
    skips_slices_ = archive.scalar<uint8_t>("volume/skips", 0, count > 1 ? 1 : 0) != 0;
  slice_reaches_.push_back(blend_.share > 0 ? 1 : 0);
  margins_.resize(count + 1);
  for (int k = count - 1, needed = ((1 << blend_.passes) - 1) << step_log2; k >= 0; --k) {
    const int step = 1 << steps_log2_[k];
    // One node more for interpolation or for centring the context, and one for rounding to nodes.
    margins_[k] = needed + (refinements_[k].reach() + 2) * step;
    needed = margins_[k] + reach_of(stages_[k], true);
    margins_.back() =
        std::max(margins_.back(), margins_[k] + std::max(reach_of(stages_[k], false), 2 * step));
  }
}

Lattice Cascade::run(int stage, const Scene& scene, const Lattice* earlier, const IntBox& wanted,
                     const Expectation& expected, const Execution& execution) const {
  const IntBox region = wanted.widened(margins_[stage], scene.bounds().width(), scene.bounds().height());
  const int step_log2 = steps_log2_[stage];
  std::optional<Lattice> finer;
  if (earlier != nullptr && earlier->step_log2 != step_log2)
    earlier = &finer.emplace(scene.resampled(*earlier, step_log2, execution));
  Lattice lattice = scene.classify(stages_[stage], step_log2, region, {}, earlier, execution);
  refinements_[stage].apply(scene, lattice, earlier, expected, execution);
  return lattice;
}

}  // namespace fernery::segment
