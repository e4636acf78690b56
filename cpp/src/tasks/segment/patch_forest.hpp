// The published segmenter (Zhang, 2017, after Shotton et al., 2008): trees that vote on a pixel by testing
// two values p and q of the square patch around it.
//
// The plain tests are p, p + q, p - q and |p - q|, and the combined one weighs each of the four by a number
// drawn from [-1, 1]. Its first term uses the same p as the others.
#pragma once

#include "fernery/learn/forest.hpp"
#include "tasks/segment/lattice.hpp"

namespace fernery::segment {

constexpr int kMaxPatchSize = 127;

struct PatchForestSettings {
  int patch_size = 21;  ///< odd; the texton forests' own
  bool combined = true;
  int trees = 16;
  int max_depth = 16;
  int candidates = 20;
  int tree_examples = 100000;  ///< in each bootstrap sample; leaves are then refilled from all
  uint64_t seed = 0;
};

/// An image's channels as bytes, inside a border of repeated edge pixels that any patch fits in.
class PatchImage {
 public:
  /// `scalings` are those of a ChannelReader.
  PatchImage(const ImageView& image, Span<const Scaling> scalings, int patch_size);

  int width() const { return width_; }
  int height() const { return height_; }
  /// The patch around a pixel. Its value number v is at offsets()[v], by channel, then row, then column.
  const uint8_t* patch(int x, int y) const { return &bytes_.at(x, y); }
  Span<const ptrdiff_t> offsets() const { return offsets_; }
  /// values × pixels bytes.
  Buffer<uint8_t> patches(Span<const Pixel> pixels) const;

 private:
  int width_, height_;
  Plane<uint8_t> bytes_;  // the channels, one under another
  std::vector<ptrdiff_t> offsets_;
};

class PatchForest {
 public:
  PatchForest(const Archive& archive, int channels);

  /// `patches` is values × examples, from PatchImage::patches.
  static Archive grow(const uint8_t* patches, int channels, const Labels& labels,
                      const PatchForestSettings& settings, const Execution& execution);

  int classes() const { return forest_.classes(); }
  int patch_size() const { return patch_size_; }
  /// Each class's share of the votes.
  Lattice classify(const PatchImage& image, int step_log2, const Execution& execution) const;

 private:
  int patch_size_;
  Forest forest_;
};

}  // namespace fernery::segment
