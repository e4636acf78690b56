// Homographies, and their robust fit to pairs of points.
#pragma once

#include "fernery/tasks/planar.hpp"

namespace fernery::planar {

constexpr float kPi = 3.14159265F;

/// Each row has its coefficients, then the right-hand side.
template <size_t Unknowns>
using Equations = std::array<std::array<double, Unknowns + 1>, Unknowns>;

/// Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix. The solution is left in
/// the last column.
template <size_t Unknowns>
bool solve(Equations<Unknowns>& system) {
  const Equations<Unknowns> original = system;
  for (size_t i = 0; i < Unknowns; ++i) {
    const double pivot = system[i][i];
    if (!(pivot > 1e-9 * original[i][i])) return false;
    for (double& value : system[i]) value /= pivot;
    for (size_t other = 0; other < Unknowns; ++other) {
      const double factor = other == i ? 0 : system[other][i];
      for (size_t k = i; k <= Unknowns; ++k) system[other][k] -= factor * system[i][k];
    }
  }
  return true;
}

/// A 2 × 2 matrix, row by row.
struct Linear {
  float xx = 1, xy = 0, yx = 0, yy = 1;

  /// Clockwise on the screen, in radians.
  static Linear turn(float angle, float zoom = 1) {
    return Linear{std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle)} * zoom;
  }
  /// Of the nearest turn, from -π to π.
  float angle() const { return std::atan2(yx - xy, xx + yy); }
  float zoom() const { return std::sqrt(std::abs(determinant())); }
  float determinant() const { return xx * yy - xy * yx; }
  Point operator()(Point p) const { return {xx * p.x + xy * p.y, yx * p.x + yy * p.y}; }
  Linear operator*(float factor) const { return {xx * factor, xy * factor, yx * factor, yy * factor}; }
  Linear inverse() const { return Linear{yy, -xy, -yx, xx} * (1 / determinant()); }
  /// Whether a camera could show a target like this: not mirrored, and not almost edge-on.
  bool plausible() const;
};

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
inline Point operator*(Point p, float factor) { return {p.x * factor, p.y * factor}; }
inline float squared(Point p) { return p.x * p.x + p.y * p.y; }
inline Point to_level(Point p, int level) {
  return {ScaleSpace::to_level(p.x, level), ScaleSpace::to_level(p.y, level)};
}
inline Point to_image(Point p, int level) {
  return {ScaleSpace::to_image(p.x, level), ScaleSpace::to_image(p.y, level)};
}

struct Homography {
  std::array<double, 9> h = {1, 0, 0, 0, 1, 0, 0, 0, 1};

  /// The affine map with this linear part that takes one point to another.
  static Homography affine(const Linear& linear, Point from, Point to);

  /// From the pixels of a level to the image's. A negative level gives the way back.
  static Homography from_level(int level) {
    const float spacing = ScaleSpace::spacing(std::abs(level));
    return affine(Linear() * (level < 0 ? 1 / spacing : spacing), {-0.5F, -0.5F}, {-0.5F, -0.5F});
  }

  /// Positive in front of the camera.
  double depth(Point p) const { return h[6] * p.x + h[7] * p.y + h[8]; }
  Point operator()(Point p) const {
    const double scale = 1 / depth(p);
    return {static_cast<float>((h[0] * p.x + h[1] * p.y + h[2]) * scale),
            static_cast<float>((h[3] * p.x + h[4] * p.y + h[5]) * scale)};
  }
  Linear jacobian(Point p) const;
  Homography inverse() const;
  /// This map after the other.
  Homography operator*(const Homography& other) const;
};

/// The level of a pyramid whose spacing is nearest to this one.
inline int nearest_level(const ScaleSpace& levels, float spacing) {
  return ScaleSpace::level_of(spacing > 1 ? std::min(spacing, ScaleSpace::spacing(levels.levels() - 1)) : 1);
}

/// Where the stored picture is in a frame, and how much of it matched.
struct Placement {
  Homography homography;
  int inliers = 0;
  float score = 0;
};

inline bool is_better(const Placement& a, const Placement& b) { return a.score > b.score; }

/// A point of the reference and where it was seen.
struct Sighting {
  Point from, to;
  float xx = 1, xy = 0, yy = 1;  ///< the inverse covariance of `to`

  /// The squared distance from where a homography puts it, in standard deviations.
  float error(const Homography& homography) const {
    const Point d = homography(from) - to;
    return xx * d.x * d.x + 2 * xy * d.x * d.y + yy * d.y * d.y;
  }
};

/// One step of reweighted least squares from a guess. Sightings lose weight smoothly, and have none beyond
/// `cutoff` deviations. Perspective across `extent` reference pixels is taken to be moderate, so that a few
/// close points give an affine map and not a wild one. Nothing is returned if the points do not fix a map.
std::optional<Homography> refit(const Homography& guess, Span<const Sighting> sightings, float cutoff,
                                float extent);

}  // namespace fernery::planar
