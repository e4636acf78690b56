#pragma once

#include <array>

#include "core/dispatch.hpp"
#include "core/int_box.hpp"
#include "fernery/core/grey.hpp"

namespace fernery {

/// Rows of a table that has a column for each edge point. The normal points to the brighter side.
namespace edge_row {
enum : uint8_t {
  x,
  y,
  normal_x,
  normal_y,
  strength,         ///< grey levels a pixel, along the normal
  either,           ///< in a reference: 1 if either side may be the brighter, or else 0
  offset = either,  ///< in a frame: pixels along the normal, from x and y to the edge that was seen
  count
};
}  // namespace edge_row

/// Maps the first `count` edges into a plane by a homography, and looks along each normal, 2.5 pixels either
/// way, for an edge that runs the same way. The strength is 0 where there is none, and -1 outside the plane.
FERNERY_KERNEL(void probe_edges(const Plane<float>& edges, int count, const std::array<float, 9>& homography,
                                const Grey& plane, Plane<float>& seen));

constexpr int kDirections = 16;  ///< round the circle, clockwise from +x
constexpr int kFullResponse = 15;

/// How well each pixel of a box serves as an edge in each direction: kFullResponse × cos⁴ of the angle to its
/// gradient, if acute, × the gradient's length over the greatest among its 3 × 3 neighbours, or over `faint`
/// if that is more. Map d starts at out + d × map_size. With `either`, kDirections / 2 more maps follow, each
/// the sum of two opposite ones. The box must be 2 pixels inside the plane. Up to a vector of zeros is
/// written past each row.
FERNERY_KERNEL(void edge_responses(const Grey& plane, IntBox box, float faint, bool either, uint8_t* out,
                                   ptrdiff_t stride, ptrdiff_t map_size));

/// Templates have a multiple of this many offsets, whose responses add up within a byte.
constexpr int kOffsetGroup = 16;

/// At each of `width` places from `responses` on, the greatest sum over one template's `length` offsets, and
/// the first template that gives it. Both outputs are written in whole vectors of kVectorBytes entries.
FERNERY_KERNEL(void best_templates(const uint8_t* responses, int width, Span<const int32_t> offsets,
                                   int length, int16_t* sums, int16_t* templates));

}  // namespace fernery
