// Measures and outlines of numbered objects. A map holds 0 for the background and a number from 1 for each
// object, slice by slice and row by row, with no padding.
#pragma once

#include <array>

#include "fernery/core/image.hpp"

namespace fernery {

/// The size of a map and of its voxels. A picture is one slice.
struct VoxelGrid {
  int width = 0, height = 0, depth = 1;
  std::array<double, 3> spacing = {1, 1, 1};  ///< along x, y and z

  ptrdiff_t size() const { return ptrdiff_t{width} * height * depth; }
  int dimensions() const { return depth > 1 ? 3 : 2; }
  /// Throws InvalidInput unless every extent and spacing is positive.
  void check() const;
};

/// In the units of the spacing, except for the box. Triples are x, y and z.
struct ObjectMeasures {
  int32_t number = 0;
  std::array<double, 3> centre = {};       ///< the first voxel's is at 0
  std::array<int, 3> low = {}, high = {};  ///< its box in voxels; `high` is exclusive
  double size = 0;                         ///< area, or volume
  double boundary = 0;                     ///< perimeter, or surface area
  std::array<double, 3> axes = {};         ///< of the ellipse or ellipsoid of the same moments, longest first
  double angle = 0;                        ///< of the longest axis as seen along z: degrees clockwise from +x
  bool touches_edge = false;
  std::vector<double> means, totals;  ///< of each channel, as stored
};

/// One entry for each number that the map holds, in order. `slices` has an image for each slice, or none.
std::vector<ObjectMeasures> measure_objects(const int32_t* map, const VoxelGrid& grid,
                                            Span<const ImageView> slices = {});

/// A closed path along the pixels' edges. It runs clockwise around an object, and the other way in a hole.
struct ObjectOutline {
  int32_t number = 0;
  bool is_hole = false;
  std::vector<std::array<int32_t, 2>> corners;  ///< x and y; the first pixel spans (0, 0) to (1, 1)
};

/// The outlines of one slice, by number. An object's first outline is no hole.
std::vector<ObjectOutline> outline_objects(const int32_t* map, int width, int height);

}  // namespace fernery
