#include "tasks/planar/shape.hpp"

#include "tasks/planar/regions.hpp"

namespace fernery::planar {
namespace {

constexpr float kLeastStrength = 2;  // grey levels a pixel, at level 0; half that in the smoother levels
constexpr float kWeakShare = 0.2F;   // of the strong edges' strength; what is fainter is the surface's grain
constexpr float kOutlinedShare = 0.6F;  // of a mask's boundary, that must lie on the photograph's edges
constexpr float kRim = 3;               // pixels inside an outline that the background may have tinged
constexpr int kLeastEdges = 24, kMostEdges = 3000;
// At the level of the search, in its pixels. Its time grows as the cube of the radius.
constexpr float kSearchRadius = 12.5F, kSlenderSearchRadius = 24, kSearchWidth = 3;

float strong(Span<const Edge> edges) {
  std::vector<float> strengths;
  for (const Edge& edge : edges) strengths.push_back(edge.strength);
  return quantile(std::move(strengths), 0.95F);
}

// The picture's own edges that stand out, within the region.
std::vector<Edge> marks(const Subject& subject, int level, float outline_strength) {
  std::vector<Edge> edges =
      find_edges(subject.picture, level, level == 0 ? kLeastStrength : kLeastStrength / 2);
  const auto drop = [&](const auto& unwanted) {
    edges.erase(std::remove_if(edges.begin(), edges.end(), unwanted), edges.end());
  };
  drop([&](const Edge& edge) {
    return subject.region.at(static_cast<int>(std::lround(edge.at.x)),
                             static_cast<int>(std::lround(edge.at.y))) == 0;
  });
  const float least = kWeakShare * std::max(strong(edges), outline_strength);
  drop([&](const Edge& edge) { return edge.strength < least; });
  return edges;
}

// A mask's boundary, and what the photograph shows along it.
struct Boundary {
  Boundary(const ScaleSpace& region, const ScaleSpace& photograph, int level) {
    edges = find_edges(region, level, kLeastStrength);
    for (Edge& edge : edges) edge.either = true;
    const Edges drawn(edges, INT32_MAX);
    EdgeProbe probe(photograph);
    probe.look(drawn, {}, level);
    std::vector<float> strengths, offsets;
    std::vector<Edge> moved;
    for (int i = 0; i < probe.size(); ++i) {
      moved.push_back(drawn[i]);
      if (!(probe.seen(i) && probe.strength(i) > kLeastStrength)) continue;
      strengths.push_back(probe.strength(i));
      offsets.push_back(std::abs(probe.offset(i)));
      moved[i].at = moved[i].at + moved[i].normal * (probe.offset(i) * ScaleSpace::spacing(level));
    }
    is_visible = !edges.empty() && strengths.size() >= kOutlinedShare * edges.size();
    strength = is_visible ? quantile(strengths, 0.5F) : 0;
    // The photograph knows better than a mask that was drawn roughly.
    if (is_visible && quantile(offsets, 0.75F) > 0.4F) edges = std::move(moved);
  }

  std::vector<Edge> edges;
  bool is_visible;
  float strength;
};

// The smaller eigenvalue of the mean of v vᵀ.
template <class VectorOf>
float least_spread(Span<const Edge> edges, const VectorOf& vector_of) {
  float xx = 0, xy = 0, yy = 0;
  for (const Edge& edge : edges) {
    const Point v = vector_of(edge);
    xx += v.x * v.x;
    xy += v.x * v.y;
    yy += v.y * v.y;
  }
  return ((xx + yy) / 2 - std::hypot((xx - yy) / 2, xy)) / static_cast<float>(edges.size());
}

}  // namespace

Subject::Subject(const Grey& reference, const Grey& mask)
    : margin(8 + std::max(reference.width(), reference.height()) / 5), photograph(padded(reference, margin)) {
  region = where(photograph, [&](int x, int y) {
    const int u = x - margin, v = y - margin;
    return u >= 0 && v >= 0 && u < reference.width() && v < reference.height() &&
           (mask.width() == 0 || mask.at(u, v) != 0);
  });
  if (mask.width() == 0) {
    picture.assign(photograph);
    return;
  }
  const Boundary boundary(ScaleSpace(region), ScaleSpace(photograph), 0);
  outlined = boundary.is_visible;
  outline_strength = boundary.strength;
  if (!outlined) {
    picture.assign(filled(photograph, region));
    // With next to nothing inside it, the mask alone says what the part looks like.
    outlined = 4 * marks(*this, 0, 0).size() < boundary.edges.size();
    if (!outlined) return;
  }
  const Grey core = eroded(region, kRim);
  picture.assign(filled(photograph, core));
  if (pixels_of(core).empty()) picture.assign(Grey(region.width(), region.height(), 0));
}

Shape::Shape(const Subject& subject) {
  ScaleSpace region, photograph;
  if (subject.outlined) {
    region.assign(subject.region);
    photograph.assign(subject.photograph);
  }
  const auto edges_at = [&](int level) {
    std::vector<Edge> edges = marks(subject, level, subject.outline_strength);
    if (!subject.outlined) return edges;
    const Boundary boundary(region, level <= 2 ? photograph : region, level);
    edges.insert(edges.end(), boundary.edges.begin(), boundary.edges.end());
    return edges;
  };

  const std::vector<Edge> finest = edges_at(0);
  require(finest.size() >= kLeastEdges, "the reference is blank or has too little texture: it has ",
          finest.size(), " points on edges, and at least ", kLeastEdges, " are needed");
  require(least_spread(finest, [](const Edge& edge) { return edge.normal; }) > 0.003F,
          "the reference has too little texture: all its edges run one way");
  Point low = finest[0].at, high = low;
  for (const Edge& edge : finest) {
    low = {std::min(low.x, edge.at.x), std::min(low.y, edge.at.y)};
    high = {std::max(high.x, edge.at.x), std::max(high.y, edge.at.y)};
  }
  centre_ = (low + high) * 0.5F;
  for (const Edge& edge : finest) radius_ = std::max(radius_, std::sqrt(squared(edge.at - centre_)));
  const float width =
      2 * std::sqrt(std::max(0.F, least_spread(finest, [&](const Edge& edge) { return edge.at - centre_; })));

  levels_.emplace_back(finest, kMostEdges);
  for (int level = 1; level < subject.picture.levels(); ++level) {
    const float spacing = ScaleSpace::spacing(level);
    if (radius_ < spacing * (width < spacing * kSearchWidth ? kSlenderSearchRadius : kSearchRadius)) break;
    const std::vector<Edge> edges = edges_at(level);
    if (edges.size() < kLeastEdges) break;
    levels_.emplace_back(edges, kMostEdges);
  }
}

int Shape::finest(const Homography& pose) const {
  const float zoom = pose.jacobian(centre_).zoom();
  return zoom < 1 ? std::min(ScaleSpace::level_of(1 / std::max(zoom, 1e-3F)), coarsest()) : 0;
}

int Shape::frame_level(const ScaleSpace& frame, const Homography& pose, int level) const {
  return nearest_level(frame, pose.jacobian(centre_).zoom() * ScaleSpace::spacing(level));
}

Placement Shape::settle(EdgeProbe& probe, Homography pose, Motion motion, int level, int steps,
                        int most_edges) const {
  constexpr float kFirstCutoff = 3.5F, kLaterCutoff = 2, kSettled = 0.03F;
  const int seen_at = frame_level(probe.frame(), pose, level);
  const float settled = kSettled * ScaleSpace::spacing(seen_at);
  probe.look(levels_[level], pose, seen_at, most_edges);
  for (int step = 0; step < steps; ++step) {
    const Homography next = probe.refit(motion, centre_, radius_, step == 0 ? kFirstCutoff : kLaterCutoff);
    const auto stays = [&](Point arm) {
      return squared(next(centre_ + arm) - pose(centre_ + arm)) < settled * settled;
    };
    const bool done = step > 0 && stays({radius_, 0}) && stays({0, radius_}) && stays({-radius_, 0});
    pose = next;
    if (done) break;
    probe.look(levels_[level], pose, seen_at, most_edges);
  }
  const int inliers = probe.count_matches(tolerance(level));
  return {pose, inliers, static_cast<float>(inliers) / static_cast<float>(probe.size())};
}

}  // namespace fernery::planar
