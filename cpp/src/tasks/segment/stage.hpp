// One stage of the segmenter: a pool of box tests, and on their bytes a forest and some small networks.
#pragma once

#include "fernery/features/box_tests.hpp"
#include "fernery/learn/forest.hpp"
#include "tasks/segment/networks.hpp"

namespace fernery::segment {

constexpr int kMaxSegmentClasses = 256;
constexpr int kMaxStageTrees = 1024;
constexpr int kMaxStageTests = 16384;

/// Values of BoxTest::pyramid.
enum Source : int16_t { kImage, kContext, kWords };

/// The most slices that any of the tests reads away from its own.
int slice_reach(Span<const BoxTest> tests);

/// Whether a tree leaves a fold out. Trees cycle through the six pairs of folds.
bool holds_out(int tree, int fold);

struct StageSettings {
  int trees = 24;  ///< twice as many gain about a third of a point
  int candidates = 20;
  int max_depth = 30;
  int min_leaf = 4;           ///< single pixels are too noisy to be worth a leaf
  int tree_examples = 30000;  ///< each tree grows on about this many, drawn by weight
  uint64_t seed = 0;
};

class Stage {
 public:
  explicit Stage(const Archive& archive);
  const Archive& archive() const { return archive_; }

  /// The archive of a forest on tests × examples bytes. `folds` has an entry for each example.
  static Archive grow(Span<const uint8_t> bytes, const Labels& labels, Span<const int8_t> folds,
                      const StageSettings& settings, const Execution& execution);

  int classes() const { return leaves_.classes(); }
  Span<const BoxTest> tests() const { return tests_; }
  const Networks& networks() const { return networks_; }
  /// A node is settled if the stage before gave a class more than this. The stage then only repeats that one.
  float sure() const { return sure_; }

  /// `bytes` is tests × kBoxRun. For `count` points from `first`, writes posteriors[class][point] as the mean
  /// over the trees that hold the fold out.
  void classify_run(const uint8_t* bytes, int first, int count, int fold, float* const* posteriors) const;

 private:
  // A node's children are neighbours, and a leaf is its own child, so that a walk needs no branch.
  struct Node {
    uint32_t child;
    uint16_t test;
    uint8_t threshold;
  };
  void lay_out(const Trees& trees);
  void walk(uint32_t root, const uint8_t* bytes, uint32_t* leaves) const;

  Archive archive_;
  std::vector<BoxTest> tests_;
  float sure_ = 1;
  Networks networks_;
  Posteriors leaves_;
  std::vector<uint32_t> roots_, leaf_of_node_;
  std::vector<Node> nodes_;
  std::vector<uint64_t> pairs_;  // with two classes, each node's two shares in one word
};

}  // namespace fernery::segment
