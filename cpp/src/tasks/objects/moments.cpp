#include "tasks/objects/moments.hpp"

#include <algorithm>
#include <cmath>

namespace fernery::objects {
namespace {

constexpr double kPi = 3.14159265358979323846;

}  // namespace

std::array<double, 6> Moments::covariances(const VoxelGrid& grid) const {
  std::array<double, 6> found;
  for (int k = 0; k < 6; ++k) {
    const int a = k % 3, b = k < 3 ? a : (a + 1) % 3;
    // The sums are whole numbers, so this numerator is exact, and 0 for a symmetric shape, up to 2^53.
    const double scatter = sums_[4 + k] * count() - sums_[1 + a] * sums_[1 + b];
    found[k] = scatter / (count() * count()) * grid.spacing[a] * grid.spacing[b];
  }
  return found;
}

std::array<double, 3> Moments::variances(const VoxelGrid& grid) const {
  const auto [xx, yy, zz, xy, yz, zx] = covariances(grid);
  if (grid.dimensions() == 2) {
    const double middle = (xx + yy) / 2, gap = std::hypot((xx - yy) / 2, xy);
    return {middle + gap, std::max(0.0, middle - gap), 0};
  }
  // The roots of the characteristic cubic, by the trigonometric formula.
  const double middle = (xx + yy + zz) / 3, a = xx - middle, b = yy - middle, c = zz - middle;
  const double radius = std::sqrt((a * a + b * b + c * c + 2 * (xy * xy + yz * yz + zx * zx)) / 6);
  if (radius == 0) return {middle, middle, middle};
  const double determinant = a * b * c + 2 * xy * yz * zx - a * yz * yz - b * zx * zx - c * xy * xy;
  const double third = std::acos(std::clamp(determinant / (2 * radius * radius * radius), -1.0, 1.0)) / 3;
  const auto root = [&](int k) {
    return std::max(0.0, middle + 2 * radius * std::cos(third - k * 2 * kPi / 3));
  };
  return {root(0), root(1), root(2)};
}

double Moments::angle(const VoxelGrid& grid) const {
  const std::array<double, 6> spread = covariances(grid);
  return std::fmod(std::atan2(2 * spread[3], spread[0] - spread[1]) * 90 / kPi + 180, 180);
}

}  // namespace fernery::objects
