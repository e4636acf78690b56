// Colour, edge, ridge and texture channels, each pooled over boxes of 1, 2, 4, ... pixels.
//
// Level l has a cell for every 2^l × 2^l pixels. It holds every plane of level l - 1, halved by the binomial
// filter (1 3 3 1) / 8, and then the filters of its own brightness. One read therefore gives the mean of any
// channel over a soft-edged box, where an integral image needs four and a division.
//
// The value planes come first: brightness, then two chromaticities for three channels, or each channel for
// any other number above one. The filters are taken on 3 × 3 cells of the brightness blurred by (1 2 1) / 4:
// see FilterPlane. Each of the first value planes after brightness adds the root of its own gradient's size.
//
// A cell depends only on the pixels near it, never on where it lies in a row. A crop that starts at a
// multiple of the largest cell has the whole image's values, except within FilterPyramid::margin of its edge.
#pragma once

#include "fernery/core/pixel_range.hpp"
#include "fernery/core/threads.hpp"

namespace fernery {

/// Planes of one size, in 16-bit fixed point, inside a border that repeats their edge cells.
class CellPlanes {
 public:
  static constexpr int kBorder = 8;
  /// Values stay within ± this, so that the sum or difference of two cannot overflow.
  static constexpr int kLimit = 16383;

  CellPlanes() = default;
  CellPlanes(int width, int height, int count);

  int width() const { return width_; }
  int height() const { return height_; }
  int count() const { return count_; }
  ptrdiff_t stride() const { return stride_; }
  /// Elements from a cell of the first plane to the cell (dx, dy) away in another.
  ptrdiff_t offset(int plane, int dx, int dy) const { return plane * plane_size_ + dy * stride_ + dx; }
  int16_t* row(int plane, int y) { return values_.data() + offset(plane, kBorder, y + kBorder); }
  const int16_t* row(int plane, int y) const { return values_.data() + offset(plane, kBorder, y + kBorder); }

  /// Call it once a plane's rows are written.
  void fill_border(int plane);
  /// These planes at half the size, followed by `extra` unwritten ones.
  CellPlanes halved(int extra, const Execution& execution) const;

 private:
  int width_ = 0, height_ = 0, count_ = 0;
  ptrdiff_t stride_ = 0, plane_size_ = 0;
  Buffer<int16_t> values_;
};

/// The planes that a level adds, in order. Sizes are stored as roots, so that pooling measures how much of a
/// box is textured more than how strong its strongest edge is.
enum class FilterPlane {
  blurred,
  valley,    ///< the Hessian's larger eigenvalue: high along a dark line
  ridge,     ///< its smaller one: low along a bright line
  gradient,  ///< root of the gradient's size
  along_x,   ///< `gradient` × max(0, cos 2θ), for a gradient at angle θ
  along_y,   ///< `gradient` × max(0, -cos 2θ)
  falling,   ///< `gradient` × max(0, sin 2θ)
  rising,    ///< `gradient` × max(0, -sin 2θ)
  detail,    ///< root of the size of what the blur removed
  line,      ///< root of the gap between the eigenvalues: high on lines, zero on spots
  count
};

class FilterPyramid {
 public:
  static constexpr int kMaxLevels = 6;
  /// Stored units in one step of the 0-255 scale.
  static constexpr float kUnit = 32;

  /// `scalings` are those of a ChannelReader.
  FilterPyramid(const ImageView& image, Span<const Scaling> scalings, int levels, const Execution& execution);

  const std::vector<CellPlanes>& levels() const { return levels_; }

  static int value_planes(int channels) { return channels == 1 || channels == 3 ? channels : channels + 1; }
  static int planes(int channels, int level);
  /// Pixels beyond a cell of this level that its values depend on.
  static int margin(int level) { return 3 << level; }

 private:
  std::vector<CellPlanes> levels_;
};

}  // namespace fernery
