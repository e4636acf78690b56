// What the stages can see of one image or tile: its filter pyramid, and pooled in the same way its words and
// the last stage's posteriors (auto-context: Tu and Bai, 2010). Prediction and training both work through it.
// Copies of a scene share the pyramid and the words, which no label affects, but each may be given
// another context. In a volume a scene is of one slice, and can also see what its neighbours see.
#pragma once

#include <memory>

#include "features/texture_words.hpp"
#include "tasks/segment/lattice.hpp"
#include "tasks/segment/stage.hpp"

namespace fernery::segment {

/// The context has a plane for each class, then these: a cell's place across and down the whole picture.
constexpr int kPlacePlanes = 2;

/// The fold of each square block of a scene, by which each pixel is kept from the trees that grew on it.
struct FoldMap {
  static constexpr int kBlock = 64;
  Span<const int8_t> folds;  ///< row by row; empty to use every tree everywhere
};

class Scene {
 public:
  /// A region of an image; nothing outside it is read. `scalings` are those of a ChannelReader. Tests and
  /// lattices must keep below `levels`.
  Scene(const ImageView& image, const IntBox& region, Span<const Scaling> scalings, int levels,
        const Execution& execution);

  /// The middle one of an odd number of scenes of one region, which also sees the others as they are now. A
  /// test that is n slices off reads the one that is n places from the middle.
  static Scene among(Span<const Scene* const> scenes);

  /// Whether a test can be run on the scenes of such images, given so many words and context classes (or 0).
  static bool can_run(const BoxTest& test, int channels, int words, int context_classes, int step_log2);

  /// Pixels are counted from the region's corner in all that follows.
  IntBox bounds() const { return {0, 0, placement_.region.width(), placement_.region.height()}; }
  Guide guide(float sharpness) const;

  const Placement& placement() const { return placement_; }

  void add_words(const TextureWords& words, const Execution& execution);
  /// The image counts as `across` × `down` pictures side by side, each with its own places.
  void set_context(const Lattice& lattice, const Execution& execution, int across = 1, int down = 1);
  /// The stage's posteriors at the nodes that cover `wanted`, and equal ones elsewhere. `earlier` is the
  /// result of the stage before at this step, or null.
  Lattice classify(const Stage& stage, int step_log2, const IntBox& wanted, FoldMap held_out,
                   const Lattice* earlier, const Execution& execution) const;
  /// A lattice of this scene at another step.
  Lattice resampled(const Lattice& lattice, int step_log2, const Execution& execution) const;

  /// Writes tests × pixels responses.
  void respond(Span<const BoxTest> tests, Span<const Pixel> pixels, int16_t* responses) const;
  /// pixels × classes posteriors.
  std::vector<float> interpolate(const Lattice& lattice, Span<const Pixel> pixels, float sharpness) const;
  /// Throws InvalidInput unless the lattice is of this scene's size.
  void check(const Lattice& lattice) const;

 private:
  using Pyramid = std::shared_ptr<const std::vector<CellPlanes>>;
  struct Slice {
    std::shared_ptr<const FilterPyramid> filters;
    Pyramid words, context;  // the context is empty below the lattice's level
  };

  int levels() const { return static_cast<int>(own_.filters->levels().size()); }
  const CellPlanes& planes_of(const BoxTest& test, int dz) const;
  void check(Span<const BoxTest> tests) const;
  void check(Span<const Pixel> pixels) const;
  void check(FoldMap held_out) const;
  int fold_at(FoldMap held_out, int x, int y) const;

  Placement placement_;
  int channels_;
  Slice own_;
  std::vector<Slice> around_;  // by offset, or empty
  int word_count_ = 0, context_classes_ = 0, context_level_ = 0;
};

}  // namespace fernery::segment
