#include "tasks/segment/stage.hpp"

#include <array>
#include <cstring>
#include <numeric>

namespace fernery::segment {
namespace {

// Points that walk a tree side by side, so that their loads overlap.
constexpr int kWalkers = 8;

// Cuts on more examples than this are hardly better.
constexpr int kSplitSample = 512;

// Includes each example of the tree's folds with a chance in step with its weight, and weighs it by what that
// chance left over.
Forest grow_one(const ByteColumns& source, const Labels& labels, Span<const int8_t> folds,
                const StageSettings& settings, int tree) {
  std::array<float, kFolds + 1> sees = {1};
  for (int fold = 0; fold < kFolds; ++fold) sees[fold + 1] = holds_out(tree, fold) ? 0 : 1;
  std::vector<float> weights(folds.size());
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = sees[folds[i] + 1] * labels.weight(i);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto gain = static_cast<float>(settings.tree_examples / total);
  Random random(settings.seed, tree);
  for (float& weight : weights) weight = random.uniform() < weight * gain ? std::max(1.F, weight * gain) : 0;

  TreeSettings growth;
  growth.candidates = settings.candidates;
  growth.max_depth = settings.max_depth;
  growth.min_leaf = settings.min_leaf;
  growth.split_sample = kSplitSample;
  const Labels sample = {labels.classes, labels.class_count, weights};
  GrownTree grown = grow_tree(source, sample, growth, random);
  Posteriors leaves(labels.class_count);
  leaves.add_leaves(sample, grown.examples.data(), grown.leaf_starts);
  return {std::move(grown.tree), std::move(leaves)};
}

// Rows without the last two fields are of tests that stay in their own slice.
std::vector<BoxTest> read_tests(const Archive& archive) {
  const Span<const int16_t> fields = archive.get<int16_t>("tests", {Archive::kAny, Archive::kAny});
  const Archive::Shape& shape = archive.array("tests").shape;
  const int64_t count = shape[0], width = shape[1];
  require_intact(count <= kMaxStageTests && (width == kBoxTestFields || width == kBoxTestFields - 2),
                 "a stage has too many tests, or tests of another form");
  std::vector<BoxTest> tests(count, BoxTest{});
  for (int64_t t = 0; t < count; ++t) std::memcpy(&tests[t], &fields[t * width], width * sizeof(int16_t));
  return tests;
}

}  // namespace

int slice_reach(Span<const BoxTest> tests) {
  int reach = 0;
  for (const BoxTest& test : tests)
    reach = std::max({reach, std::abs(test.first_dz), std::abs(test.second_dz)});
  return reach;
}

bool holds_out(int tree, int fold) {
  constexpr std::array<int, 6> kPairs = {0b0011, 0b1100, 0b0101, 0b1010, 0b1001, 0b0110};
  return fold == kNoFold || (kPairs[tree % kPairs.size()] >> fold & 1) != 0;
}

Archive Stage::grow(Span<const uint8_t> bytes, const Labels& labels, Span<const int8_t> folds,
                    const StageSettings& settings, const Execution& execution) {
  const size_t examples = folds.size(), tests = bytes.size() / std::max<size_t>(1, examples);
  labels.check(examples);
  require(settings.trees >= 2 && settings.trees <= kMaxStageTrees, "a stage has 2 to ", kMaxStageTrees,
          " trees, not ", settings.trees);
  require(examples > 0 && tests > 0 && tests <= kMaxStageTests, "a stage needs examples and 1 to ",
          kMaxStageTests, " tests");
  for (const int8_t fold : folds) require(fold >= kNoFold && fold < kFolds, "there is no fold ", int{fold});

  const ByteColumns source(bytes.data(), tests, examples, examples);
  std::vector<Forest> grown(settings.trees);
  parallel_for(
      grown.size(), execution,
      [&](size_t tree, int) {
        grown[tree] = grow_one(source, labels, folds, settings, static_cast<int>(tree));
      },
      "growing trees");

  Trees trees = grown[0].trees();
  Posteriors leaves = grown[0].posteriors();
  for (size_t tree = 1; tree < grown.size(); ++tree) {
    trees.append(grown[tree].trees());
    leaves.append(grown[tree].posteriors());
  }
  return Forest(std::move(trees), std::move(leaves)).archive();
}

Stage::Stage(const Archive& archive) : archive_(archive) {
  tests_ = read_tests(archive);
  const Forest forest(archive.section("forest"), 1);
  require_intact(forest.classes() <= kMaxSegmentClasses && forest.trees().size() <= kMaxStageTrees,
                 "a stage has too many classes or trees");
  leaves_ = forest.posteriors();
  networks_ = Networks(archive.section("networks"), static_cast<int>(tests_.size()), classes());
  if (archive.contains("sure")) sure_ = archive.scalar<float>("sure", 0, 1);
  lay_out(forest.trees());
  if (classes() != 2) return;
  pairs_.resize(leaves_.size());
  for (size_t leaf = 0; leaf < pairs_.size(); ++leaf) {
    for (const Posteriors::Share entry : leaves_[leaf])
      pairs_[leaf] += uint64_t{entry.share} << 32 * entry.label;
  }
}

void Stage::lay_out(const Trees& trees) {
  std::vector<int32_t> links;  // of each node, breadth first
  links.reserve(trees.splits().size() + trees.leaf_count());
  for (const int32_t root : trees.roots()) {
    roots_.push_back(links.size());
    links.push_back(root);
    while (nodes_.size() < links.size()) {
      const int32_t link = links[nodes_.size()];
      leaf_of_node_.push_back(link < 0 ? ~link : 0);
      if (link < 0) {
        nodes_.push_back({static_cast<uint32_t>(nodes_.size()), 0, UINT8_MAX});
        continue;
      }
      const Split& split = trees.splits()[link];
      const TestWord test = *trees.test(link);
      require_intact(test < tests_.size() && split.threshold >= 0 && split.threshold < UINT8_MAX &&
                         links.size() < trees.splits().size() + trees.leaf_count(),
                     "a split of a stage is out of range");
      nodes_.push_back({static_cast<uint32_t>(links.size()), static_cast<uint16_t>(test),
                        static_cast<uint8_t>(split.threshold)});
      links.insert(links.end(), {split.next[0], split.next[1]});
    }
  }
}

inline void Stage::walk(uint32_t root, const uint8_t* bytes, uint32_t* leaves) const {
  const Node* nodes = nodes_.data();
  std::array<uint32_t, kWalkers> at;
  at.fill(root);
  const auto step = [&] {
    uint32_t total = 0;
#pragma GCC unroll 8
    for (int i = 0; i < kWalkers; ++i) {
      const Node& node = nodes[at[i]];
      at[i] = node.child + static_cast<uint32_t>(bytes[size_t{node.test} * kBoxRun + i] > node.threshold);
      total += at[i];
    }
    return total;
  };
  // Children come after their parents, so the total stops rising only when all have reached leaves.
  for (bool moved = true; moved;) {
    const uint32_t before = step();
    moved = step() != before;
  }
  for (int i = 0; i < kWalkers; ++i) leaves[i] = leaf_of_node_[at[i]];
}

void Stage::classify_run(const uint8_t* bytes, int first, int count, int fold,
                         float* const* posteriors) const {
  const int classes = this->classes();
  std::array<uint32_t, size_t{kBoxRun} * kMaxSegmentClasses> sums;
  std::fill_n(sums.begin(), count * classes, 0);
  std::array<uint64_t, kBoxRun> pair_sums = {};
  std::array<uint32_t, kBoxRun + kWalkers> leaves;
  for (size_t tree = 0; tree < roots_.size(); ++tree) {
    if (!holds_out(static_cast<int>(tree), fold)) continue;
    for (int i = 0; i < count; i += kWalkers) walk(roots_[tree], bytes + first + i, &leaves[i]);
    if (classes == 2) {
      for (int i = 0; i < count; ++i) pair_sums[i] += pairs_[leaves[i]];
    } else {
      for (ptrdiff_t i = 0; i < count; ++i) leaves_.add_to(leaves[i], &sums[i * classes]);
    }
  }
  for (ptrdiff_t i = 0; i < count; ++i) {
    uint32_t* sum = &sums[i * classes];
    if (classes == 2) sum[0] = static_cast<uint32_t>(pair_sums[i]), sum[1] = pair_sums[i] >> 32;
    // One more for each class keeps every posterior above zero, whatever the leaves hold.
    const float scale = 1 / static_cast<float>(std::accumulate(sum, sum + classes, uint64_t{0}) + classes);
    for (int c = 0; c < classes; ++c) posteriors[c][first + i] = static_cast<float>(sum[c] + 1) * scale;
  }
}

}  // namespace fernery::segment
