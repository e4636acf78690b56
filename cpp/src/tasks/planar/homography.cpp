#include "tasks/planar/homography.hpp"

namespace fernery::planar {
namespace {

constexpr float kMaxSquash = 6;  // a tilt of 80°
// The usual change of depth across a target, as a share of its distance.
constexpr double kPerspective = 0.5;

constexpr int kUnknowns = 8;
using Row = Equations<kUnknowns>::value_type;

}  // namespace

bool Linear::plausible() const {
  // With singular values a and b, the sum of squares over the determinant is a / b + b / a.
  return xx * xx + xy * xy + yx * yx + yy * yy < (kMaxSquash + 1 / kMaxSquash) * determinant();
}

Homography Homography::affine(const Linear& linear, Point from, Point to) {
  const Point shift = to - linear(from);
  return {{linear.xx, linear.xy, shift.x, linear.yx, linear.yy, shift.y, 0, 0, 1}};
}

Linear Homography::jacobian(Point p) const {
  const Point q = (*this)(p);
  const double scale = 1 / depth(p);
  const auto slope = [&](int entry, float output) {
    return static_cast<float>((h[entry] - output * h[6 + entry % 3]) * scale);
  };
  return {slope(0, q.x), slope(1, q.x), slope(3, q.y), slope(4, q.y)};
}

Homography Homography::inverse() const {
  Homography adjugate;  // which differs only by a factor
  const auto at = [&](int row, int column) { return h[row % 3 * 3 + column % 3]; };
  for (int i = 0; i < 9; ++i) {
    const int row = i % 3, column = i / 3;
    adjugate.h[i] =
        at(row + 1, column + 1) * at(row + 2, column + 2) - at(row + 1, column + 2) * at(row + 2, column + 1);
  }
  return adjugate;
}

Homography Homography::operator*(const Homography& other) const {
  Homography product;
  for (int i = 0; i < 9; ++i) {
    const int row = i - i % 3, column = i % 3;
    product.h[i] =
        h[row] * other.h[column] + h[row + 1] * other.h[column + 3] + h[row + 2] * other.h[column + 6];
  }
  return product;
}

std::optional<Homography> refit(const Homography& guess, Span<const Sighting> sightings, float cutoff,
                                float extent) {
  std::vector<std::pair<const Sighting*, float>> kept;
  kept.reserve(sightings.size());
  Point sum;
  for (const Sighting& sighting : sightings) {
    const float room = 1 - sighting.error(guess) / (cutoff * cutoff);  // Tukey's biweight is its square
    if (!(room > 0 && guess.depth(sighting.from) > 0)) continue;
    kept.emplace_back(&sighting, room * room);
    sum = sum + sighting.from;
  }
  if (kept.size() < 3) return std::nullopt;

  // About these origins the last entry can be fixed at 1, and each point gives two linear equations.
  const Point origin = {sum.x / kept.size(), sum.y / kept.size()}, target = guess(origin);
  Equations<kUnknowns> system = {};
  for (const auto& [sighting, trust] : kept) {
    const Point from = sighting->from - origin, to = sighting->to - target;
    const double x = from.x / extent, y = from.y / extent;
    const double nearness = guess.depth(origin) / guess.depth(sighting->from),
                 weight = trust * nearness * nearness;
    const Row across = {x, y, 1, 0, 0, 0, -to.x * x, -to.x * y, to.x};
    const Row down = {0, 0, 0, x, y, 1, -to.y * x, -to.y * y, to.y};
    for (int i = 0; i < kUnknowns; ++i) {
      const double a = weight * (sighting->xx * across[i] + sighting->xy * down[i]);
      const double b = weight * (sighting->xy * across[i] + sighting->yy * down[i]);
      for (int k = 0; k <= kUnknowns; ++k) system[i][k] += a * across[k] + b * down[k];
    }
  }
  for (const int i : {6, 7}) system[i][i] += 1 / (kPerspective * kPerspective);
  if (!solve(system)) return std::nullopt;
  Homography fitted;
  for (int i = 0; i < kUnknowns; ++i) fitted.h[i] = system[i][kUnknowns];
  fitted =
      Homography::affine({}, {}, target) * fitted * Homography::affine(Linear() * (1 / extent), origin, {});
  if (!fitted.jacobian(origin).plausible()) return std::nullopt;
  return fitted;
}

}  // namespace fernery::planar
