// Regions too small to believe. A region is the nodes of one likeliest class that touch, at corners too.
#pragma once

#include "tasks/segment/lattice.hpp"

namespace fernery::segment {

/// A region longer than this many pixels is no speck, however thin. So a tile needs only this much more
/// margin to judge its specks as the whole image would.
constexpr int kLongestSpeck = 96;
constexpr int32_t kNoSpeck = INT32_MAX;

/// For each node the area of its region in pixels, or kNoSpeck. `labels` is Lattice::likeliest().
Plane<int32_t> speck_areas(const Plane<uint8_t>& labels, int step_log2);

/// In each speck with fewer pixels than its class's `smallest`, puts that class just behind the next.
void doubt_specks(Lattice& lattice, Span<const int32_t> smallest);

}  // namespace fernery::segment
