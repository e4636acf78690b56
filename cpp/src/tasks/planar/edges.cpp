#include "tasks/planar/edges.hpp"

#include <numeric>

namespace fernery::planar {
namespace {

// Keeps a motion that no edge resists, such as a disc's turn, from running away.
constexpr double kDamping = 0.05;

Point sobel(const Grey& plane, int x, int y) {
  const auto at = [&](int across, int down) { return plane.at(x + across, y + down); };
  const int falling = at(1, 1) - at(-1, -1), rising = at(1, -1) - at(-1, 1);
  return {static_cast<float>(falling + rising + 2 * (at(1, 0) - at(-1, 0))) / 8,
          static_cast<float>(falling - rising + 2 * (at(0, 1) - at(0, -1))) / 8};
}

}  // namespace

std::vector<Edge> find_edges(const ScaleSpace& picture, int level, float least_strength) {
  const Grey& plane = picture[level];
  std::vector<Edge> peaks;
  for (int y = 2; y < plane.height() - 2; ++y) {
    for (int x = 2; x < plane.width() - 2; ++x) {
      const Point gradient = sobel(plane, x, y);
      const float power = squared(gradient);
      if (power < least_strength * least_strength) continue;
      const int across = std::abs(gradient.x) > std::abs(gradient.y) ? 1 : 0, down = 1 - across;
      if (power < squared(sobel(plane, x - across, y - down)) ||
          power <= squared(sobel(plane, x + across, y + down)))
        continue;
      const Point at = {static_cast<float>(x), static_cast<float>(y)};
      peaks.push_back({to_image(at, level), gradient * (1 / std::sqrt(power))});
    }
  }
  // Placed by the probe that will look for them, they share its bias.
  const Edges rough(peaks, INT32_MAX);
  EdgeProbe probe(picture);
  probe.look(rough, {}, level);
  std::vector<Edge> edges;
  for (int i = 0; i < probe.size(); ++i) {
    if (!probe.matches(i, 0.8F)) continue;
    const Edge edge = rough[i];
    const float shift = probe.offset(i) * ScaleSpace::spacing(level);
    edges.push_back({edge.at + edge.normal * shift, edge.normal, probe.strength(i)});
  }
  return edges;
}

Edges::Edges(Span<const Edge> edges, int most)
    : table_(static_cast<int>(std::min<size_t>(edges.size(), most)), edge_row::count, 0) {
  // Steps of the golden section, through the edges in order of their direction, leave no large gap.
  std::vector<std::pair<float, size_t>> order;
  order.reserve(edges.size());
  for (size_t i = 0; i < edges.size(); ++i)
    order.emplace_back(std::atan2(edges[i].normal.y, edges[i].normal.x), i);
  std::sort(order.begin(), order.end());
  auto step = static_cast<size_t>(std::lround(0.618034 * static_cast<double>(edges.size())));
  while (std::gcd(step, edges.size()) > 1) ++step;
  for (int i = 0; i < size(); ++i) {
    const auto& [at, normal, strength, either] = edges[order[i * step % edges.size()].second];
    int row = 0;
    for (const float value : {at.x, at.y, normal.x, normal.y, strength, either ? 1.F : 0.F})
      table_.at(i, row++) = value;
  }
}

void EdgeProbe::look(const Edges& edges, const Homography& homography, int level, int most) {
  edges_ = &edges;
  homography_ = homography;
  level_ = level;
  size_ = std::min(most, edges.size());
  std::array<float, 9> map = {};
  std::copy_n((Homography::from_level(-level) * homography).h.begin(), map.size(), map.begin());
  seen_.resize(size_, edge_row::count);
  FERNERY_DISPATCH(probe_edges)(edges.table(), size_, map, frame_[level], seen_);

  // Weighted by what was seen, so that the noise where a part is hidden counts for little.
  std::array<float, 2> found = {}, own = {};
  for (int i = 0; i < size_; ++i) {
    const float weight = std::max(strength(i), 0.F);
    const int kind = edges.table().at(i, edge_row::either) > 0 ? 1 : 0;
    found[kind] += weight * weight;
    own[kind] += weight * edges.table().at(i, edge_row::strength);
  }
  for (const int kind : {0, 1}) gains_[kind] = own[kind] > 0 ? found[kind] / own[kind] : 0;
}

int EdgeProbe::count_matches(float tolerance) const {
  int count = 0;
  for (int i = 0; i < size_; ++i) count += matches(i, tolerance);
  return count;
}

Homography EdgeProbe::refit(Motion motion, Point centre, float radius, float cutoff) const {
  if (motion == Motion::perspective) return refit_perspective(radius, cutoff);
  // The unknowns are a shift, and how far a turn and a zoom about the centre move a point at the radius.
  const float spacing = ScaleSpace::spacing(level_);
  const Point pivot = homography_(centre), origin = to_level(pivot, level_);
  const float per_arm = spacing / (radius * homography_.jacobian(centre).zoom());
  std::array<std::array<float, 4>, 5> sums = {};
  for (int i = 0; i < size_; ++i) {
    const float room = 1 - offset(i) * offset(i) / (cutoff * cutoff);
    if (!(room > 0 && seen(i))) continue;
    const Point n = normal(i), arm = (expected(i) - origin) * per_arm;
    const std::array<float, 5> row = {n.x, n.y, arm.x * n.y - arm.y * n.x, arm.x * n.x + arm.y * n.y,
                                      offset(i)};
    for (int k = 0; k < 5; ++k) {
      for (int j = 0; j < 4; ++j) sums[k][j] += room * room * row[k] * row[j];
    }
  }
  Equations<4> system = {};
  for (int j = 0; j < 4; ++j) {
    for (int k = 0; k < 5; ++k) system[j][k] = motion == Motion::rigid && j == 3 ? 0 : sums[k][j];
    system[j][j] += kDamping;
  }
  if (!solve(system)) return homography_;
  const auto step = [&](int j) { return std::clamp(static_cast<float>(system[j][4]), -cutoff, cutoff); };
  const Linear change = Linear::turn(step(2) * per_arm, std::exp(step(3) * per_arm));
  return Homography::affine(change, pivot, pivot + Point{step(0), step(1)} * spacing) * homography_;
}

Homography EdgeProbe::refit_perspective(float radius, float cutoff) const {
  // A little weight along each edge holds what the edges leave free.
  constexpr float kAlong = 0.002F;
  const float spacing = ScaleSpace::spacing(level_), precision = 1 / (spacing * spacing);
  std::vector<Sighting> sightings;
  for (int i = 0; i < size_; ++i) {
    if (!seen(i)) continue;
    const Point n = normal(i);
    sightings.push_back({edges()[i].at, to_image(expected(i) + n * offset(i), level_),
                         (n.x * n.x + kAlong) * precision, n.x * n.y * precision,
                         (n.y * n.y + kAlong) * precision});
  }
  return planar::refit(homography_, sightings, cutoff, 2 * radius).value_or(homography_);
}

}  // namespace fernery::planar
