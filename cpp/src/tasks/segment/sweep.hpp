// A cascade run through the slices of one tile, in order. Each stage runs ahead of the next by as many slices
// as that one reads, and what no stage will read again is dropped. So nothing is computed twice, and memory
// does not grow with the depth. A picture is one slice.
#pragma once

#include <map>

#include "tasks/segment/cascade.hpp"

namespace fernery::segment {

/// Which slice a test reads. Tests count in the training volumes' slices, and the ends of a volume repeat.
class SliceSteps {
 public:
  /// Past this, the slices that must be kept would not fit in memory.
  static constexpr double kMaxStretch = 4;

  /// Gaps are as in Volume; if either is 0, they count as equal.
  SliceSteps(int depth, double gap, double trained_gap);

  int depth() const { return depth_; }
  int slices(int offset) const;
  int at(int z, int offset) const { return std::clamp(z + slices(offset), 0, depth_ - 1); }

 private:
  int depth_;
  double stretch_;
};

class Sweep {
 public:
  /// The first slice asked for will be `first`. Its arguments must outlast it.
  Sweep(const Cascade& cascade, const SliceSteps& steps, int first, std::function<Scene(int z)> see,
        const IntBox& wanted, const Expectation& expected, const Execution& execution);

  /// The most scenes that are kept at once.
  static int window(const Cascade& cascade, const SliceSteps& steps);

  /// The next slice's posteriors, which are valid for the pixels of `wanted`.
  Lattice next();
  /// Of the slice that next() gave last.
  const Scene& scene() { return scene(next_.back() - 1); }

 private:
  struct Finished {
    Lattice lattice;
    Scene scene;  // with the lattice as its context, unless the stage is the last
  };

  const Scene& scene(int z);
  void advance(int stage, int last);
  Lattice classify(int stage, int z);
  void finish(int stage, int z, Lattice lattice);
  void forget();

  const Cascade& cascade_;
  const SliceSteps& steps_;
  std::function<Scene(int)> see_;
  IntBox wanted_;
  const Expectation& expected_;
  const Execution& execution_;
  std::vector<int> next_;          // the slice that each stage does next, and last the one that next() gives
  Lattice before_ = {1, 1, 0, 0};  // the first stage's on the last even slice, if it skips the odd ones
  std::map<int, Scene> scenes_;
  std::vector<std::map<int, Finished>> finished_;  // by stage
};

}  // namespace fernery::segment
