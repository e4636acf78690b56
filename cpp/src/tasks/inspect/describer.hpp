// From an image to the bytes that the measures judge.
//
// The image is brought to the frame and to rest, and halved again and again. At each level a cell holds its
// edges (features/edge_cells.hpp) and its mean in each channel. A block is the 3 × 3 cells round a place,
// side by side or, at the first level, a cell apart; a projection brings it down to kBlockLength values.
#pragma once

#include <optional>

#include "fernery/core/threads.hpp"
#include "fernery/features/projection.hpp"
#include "tasks/inspect/aligner.hpp"
#include "tasks/inspect/frame.hpp"

namespace fernery::inspection {

/// Streaks are found at this many of the first levels, and flatness, a cell's lack of edges, at the last of
/// them.
constexpr int kStreakLevels = 2;

struct Description {
  Pose pose;  ///< in the frame's pixels
  /// Each level's blocks, as rows × columns × their length; then, as planes × rows × columns, the streaks and
  /// the flatness.
  std::vector<Buffer<uint8_t>> parts;
};

class Describer {
 public:
  /// Reads the frame, any section "aligner", and the sections "projection0" and on. Without `projected`, it
  /// needs none of the last, and blocks keep all their cells: that is for learning the projections.
  explicit Describer(const Archive& archive, bool projected = true);

  const Archive& archive() const { return archive_; }
  const Frame& frame() const { return frame_; }
  bool projected() const { return !projections_.empty(); }
  /// Bytes in a cell: kEdgePlanes, then the channels, then zeros.
  int cell_length() const;
  int block_length() const;
  int parts() const { return frame_.levels() + kStreakLevels + 1; }
  /// Of a part that comes after the blocks.
  int planes(int part) const;
  /// There is a map for each part, and a second for the first part.
  int maps() const { return parts() + 1; }
  int part_of(int map) const { return map % parts(); }
  int level_of(int map) const;

  Description describe(const ImageView& image, const Execution& execution) const;

 private:
  Buffer<uint8_t> blocks(const Planes& cells, int level, const Execution& execution) const;

  Archive archive_;
  Frame frame_;
  std::optional<Aligner> aligner_;
  std::vector<Projection> projections_;
};

}  // namespace fernery::inspection
