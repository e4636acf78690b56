#pragma once

#include "core/dispatch.hpp"
#include "features/edge_cells.hpp"

namespace fernery {

/// How far past a cell its filters read, in pixels; and how far a streak reaches, in cells.
constexpr int kEdgeReach = 5, kStreakReach = 3;

/// Fills the rows of cells from `first` up to `last`. `pixels` has a border of kEdgeReach, and room for a
/// vector more on the right.
FERNERY_KERNEL(void pool_edges(const Plane<float>& pixels, int first, int last, Planes& cells));
/// One plane of streaks. `upright` and `slanted` are the ridges at 0° less 90°, and at 45° less 135°; they
/// have a border of kStreakReach.
FERNERY_KERNEL(void sum_streaks(const Plane<float>& upright, const Plane<float>& slanted, float radians,
                                uint8_t* streaks));

}  // namespace fernery
