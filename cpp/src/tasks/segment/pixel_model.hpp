// From an image or a volume of any size to posteriors, a tile at a time: what every task that labels pixels
// starts with.
#pragma once

#include <optional>

#include "fernery/core/volume.hpp"
#include "tasks/segment/cascade.hpp"
#include "tasks/segment/channel_scales.hpp"
#include "tasks/segment/patch_forest.hpp"
#include "tasks/segment/prior.hpp"

namespace fernery::segment {

/// The posteriors of a tile, for Lattice::label and Lattice::interpolate.
struct Tile {
  const Lattice& lattice;
  Guide guide;
  IntBox part;   ///< the pixels of the lattice that are right
  IntBox place;  ///< where they lie in the image
  int slice = 0;
};

class PixelModel {
 public:
  PixelModel(const Archive& archive, int classes);

  int classes() const { return classes_; }
  int channels() const { return scales_.channels(); }
  int step() const { return 1 << step_log2_; }
  int stages() const { return cascade_ ? cascade_->size() : 1; }
  bool has_prior() const { return prior_.has_value(); }
  /// That of the training volumes, as in Volume, or 0 for a model of pictures.
  double gap() const { return gap_; }

  /// Checks a volume, and gives its scalings.
  std::vector<Scaling> meter(const Volume& volume, const Execution& execution) const;

  /// Tiles come in reading order, each through all the slab's slices, and have exactly the whole volume's
  /// posteriors. `class_weights` is empty, or has a factor for each class. `longest` is the largest side of a
  /// tile, or 0 to choose it by memory.
  void for_each_tile(const Volume& volume, Slab slab, Span<const float> class_weights, int longest,
                     const Execution& execution, const std::function<void(const Tile&)>& take) const;

 private:
  int affordable_side(int slices) const;

  int classes_, step_log2_;
  ChannelScales scales_;
  float edge_sharpness_ = 0, gap_ = 0;
  std::vector<int32_t> smallest_;            // of each class's regions, or empty if all are believed
  std::optional<PatchForest> patch_forest_;  // or else:
  Archive vocabulary_;
  TextureWords words_;
  std::optional<Cascade> cascade_;
  std::optional<Prior> prior_;
};

}  // namespace fernery::segment
