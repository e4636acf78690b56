// The moments of a set of voxels up to the second, and the ellipsoid that has them.
#pragma once

#include "tasks/objects/voxels.hpp"

namespace fernery::objects {

class Moments {
 public:
  void add(const Place& at) {
    const double x = at[0], y = at[1], z = at[2];
    add({1, x, y, z, x * x, y * y, z * z, x * y, y * z, z * x});
  }
  void add(const Moments& other) { add(other.sums_); }

  double count() const { return sums_[0]; }
  double mean(int axis) const { return sums_[1 + axis] / count(); }
  /// Along the principal axes, in the grid's units, largest first. A picture's third is 0.
  std::array<double, 3> variances(const VoxelGrid& grid) const;
  /// Of the longest axis as seen along z, in degrees clockwise from +x, from 0 up to 180.
  double angle(const VoxelGrid& grid) const;

 private:
  using Sums = std::array<double, 10>;
  void add(const Sums& sums) {
    for (size_t i = 0; i < sums.size(); ++i) sums_[i] += sums[i];
  }
  /// xx, yy, zz, xy, yz and zx.
  std::array<double, 6> covariances(const VoxelGrid& grid) const;

  Sums sums_ = {};
};

}  // namespace fernery::objects
