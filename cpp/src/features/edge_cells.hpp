// Edges and thin lines, pooled into cells of 4 × 4 pixels.
//
// Along each of the directions 0°, 45°, 90° and 135° (clockwise), a pixel has a slope, its central
// difference, and a ridge: the mean of five pixels in line, taken from the mean of the two such lines beside
// it. The positive and negative parts of each are pooled apart, by a triangle eight pixels wide, and a cell
// holds their square roots. Edge pixels repeat outside the plane.
//
// A streak is a line that is too faint for any one cell: how far the ridges of one direction exceed those
// across it, relative to the local roughness, averaged over seven cells that lie in that direction.
#pragma once

#include "fernery/core/image.hpp"
#include "fernery/core/threads.hpp"

namespace fernery {

constexpr int kEdgeCellSide = 4;
/// Plane 2d + s holds sign s of the slope along direction d. The ridges follow, dark lines first.
constexpr int kEdgePlanes = 16, kFirstRidge = 8;
/// Plane 2d + s holds dark (s = 0) or bright lines at d × 22.5°.
constexpr int kStreakPlanes = 16;

Planes edge_cells(const Plane<float>& grey, const Execution& execution);

/// kStreakPlanes × rows × columns bytes, in which 128 stands for none.
Buffer<uint8_t> streaks(const Planes& cells);

}  // namespace fernery
