// Walking a grid of voxels, and numbering what is found in it.
#pragma once

#include "fernery/core/threads.hpp"
#include "fernery/tasks/object_measures.hpp"

namespace fernery::objects {

using Place = std::array<int, 3>;  ///< x, y and z

/// Face 2 × axis is towards the voxel before along that axis, and the next face towards the one after.
constexpr int kFaces = 6;

struct Voxels : VoxelGrid {
  explicit Voxels(const VoxelGrid& grid)
      : VoxelGrid(grid),
        extents{width, height, depth},
        offsets{-1, 1, -width, width, -ptrdiff_t{width} * height, ptrdiff_t{width} * height} {
    check();
  }

  int faces() const { return 2 * dimensions(); }
  size_t rows() const { return size_t{1} * height * depth; }
  Place place(ptrdiff_t index) const {
    const ptrdiff_t row = index / width;
    return {static_cast<int>(index % width), static_cast<int>(row % height), static_cast<int>(row / height)};
  }
  bool has_neighbour(const Place& at, int face) const {
    return face % 2 == 0 ? at[face / 2] > 0 : at[face / 2] + 1 < extents[face / 2];
  }
  /// The area, or the volume, of a voxel.
  double unit() const { return spacing[0] * spacing[1] * (depth > 1 ? spacing[2] : 1); }
  double face_area(int face) const { return unit() / spacing[face / 2]; }

  /// Calls visit(index, place) for each voxel, with the rows shared among the threads.
  template <class Visit>
  void for_each(const Execution& execution, const Visit& visit) const {
    parallel_for(rows(), execution, [&](size_t row, int) {
      ptrdiff_t index = static_cast<ptrdiff_t>(row) * width;
      for (Place at = place(index); at[0] < width; ++at[0], ++index) visit(index, at);
    });
  }
  /// The same in reading order, on one thread.
  template <class Visit>
  void in_order(const Execution& execution, const Visit& visit) const {
    for_each({1, execution.monitor}, visit);
  }
  /// Calls visit(the neighbour's index, face) for each voxel that shares a face with one.
  template <class Visit>
  void around(ptrdiff_t index, const Place& at, const Visit& visit) const {
    for (int face = 0; face < faces(); ++face) {
      if (has_neighbour(at, face)) visit(index + offsets[face], face);
    }
  }

  Place extents;
  std::array<ptrdiff_t, kFaces> offsets;
};

/// Gives the voxels numbered n the group `groups[n]`, and numbers the groups from 1 in reading order. Groups
/// are below groups.size(), and 0 is the background. Returns their count.
int32_t regroup(int32_t* numbers, const Voxels& voxels, Span<const int32_t> groups);

/// Numbers the connected parts of each value above 0 afresh, in place, and returns their count. Voxels are
/// connected by their faces, edges and corners.
int32_t number_parts(int32_t* values, const Voxels& voxels, const Execution& execution);

}  // namespace fernery::objects
