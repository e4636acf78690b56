// The default segmenter's stages, run in turn on one tile. Each classifies the lattice, smooths it along the
// image's edges, and fuses it with the stage before and with the prior; the result is the next one's context.
#pragma once

#include "tasks/segment/scene.hpp"

namespace fernery::segment {

constexpr int kMaxStages = 4;

/// What a classifier of whole pictures expects of an image, which counts as across × down pictures.
struct Expectation {
  /// The scores of the window around a cell, of its whole picture, and of that picture's mean window.
  static constexpr int kTerms = 3;

  int across = 1, down = 1;
  int columns = 1, rows = 1;
  std::vector<float> terms;  ///< rows × columns × classes × kTerms, or empty where there is no prior
};

/// What follows a stage's forest.
class Refinement {
 public:
  Refinement(const Archive& archive, int classes);

  /// `earlier` is the last stage's result, or null.
  void apply(const Scene& scene, Lattice& lattice, const Lattice* earlier, const Expectation& expected,
             const Execution& execution) const;
  /// In nodes.
  int reach() const { return (1 << passes_) - 1; }

 private:
  int passes_;
  float sharpness_;
  std::vector<float> weights_;  // of the forest, the networks, the stage before, and the Expectation's terms
  std::vector<float> biases_;
};

class Cascade {
 public:
  Cascade(const Archive& archive, int channels, int words, int classes, int step_log2);

  int size() const { return static_cast<int>(stages_.size()); }
  /// Pixels around a region that its result depends on.
  int margin() const { return margins_.back(); }
  /// Of the pyramids, as far as the stages read them.
  int levels() const { return levels_; }
  /// The slices on each side that a stage reads. After the last stage comes the blend.
  int slice_reach(int stage) const { return slice_reaches_[stage]; }
  /// Whether the first stage leaves out each odd slice but a last one, which gets the mean of its neighbours.
  bool skips_slices() const { return skips_slices_; }
  Blend blend() const { return blend_; }
  /// One stage's posteriors, over as much as the final ones of `wanted` depend on. `earlier` is the result of
  /// the stage before, or null.
  Lattice run(int stage, const Scene& scene, const Lattice* earlier, const IntBox& wanted,
              const Expectation& expected, const Execution& execution) const;

 private:
  int levels_ = 1;
  bool skips_slices_ = false;
  Blend blend_;
  std::vector<int> steps_log2_, slice_reaches_;
  std::vector<Stage> stages_;
  std::vector<Refinement> refinements_;
  std::vector<int> margins_;  // where each stage's forest must run, and last where the pixels must be right
};

}  // namespace fernery::segment
