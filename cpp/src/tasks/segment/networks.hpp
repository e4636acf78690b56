// Small networks on the bytes of a stage's tests, each with one layer of rectified units. They find the faint
// sums of many boxes that a tree, asking of one at a time, cannot.
#pragma once

#include "fernery/core/archive.hpp"

namespace fernery::segment {

/// Training pixels are dealt into this many folds. Each tree leaves half of them out, and each network one.
constexpr int kFolds = 4;
/// As a pixel's fold: one that every tree and network may see, and that all of them predict.
constexpr int kNoFold = -1;
/// A network has a whole number of blocks of this many units.
constexpr int kUnitBlock = 12;

/// A unit is max(0, bias + Σ weight × ⌊byte / 2⌋), and a logit is a weighted sum of the units and a one.
class Networks {
 public:
  Networks() = default;
  Networks(const Archive& archive, int tests, int classes);

  /// `bytes` is tests × kBoxRun, and a row to spare. For `count` points from `first`, adds to
  /// logits[class][point] those of the network that left the fold out, or the mean of all for kNoFold. The
  /// first class's are left as they are, and stand for 0.
  void add_logits(const uint8_t* bytes, int first, int count, int fold, float* const* logits) const;

 private:
  int tests_ = 0, classes_ = 0, units_ = 0;
  std::vector<int8_t> weights_;  // [network][block][four tests][unit][test]
  std::vector<float> biases_;    // [network][unit]
  std::vector<float> outputs_;   // [network][class - 1][unit, then the bias]
};

}  // namespace fernery::segment
