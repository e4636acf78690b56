#include "tasks/planar/symmetry.hpp"

#include <set>

namespace fernery::planar {
namespace {

constexpr float kStep = 2;  // pixels that the furthest edge moves from one angle to the next
constexpr int kMostAngles = 720;
constexpr float kAlike = 0.65F;  // the share of edges that match under a near symmetry
constexpr float kRoundShare = 0.9F;
constexpr int kStrayEdges = 2;  // that may fail under an exact one, as corners do
constexpr int kTellingEach = 16, kMostTelling = 128;
constexpr size_t kRivals = 3;

// The point that a turn leaves in place.
Point fixed_point(const Homography& turn) {
  const Linear linear = turn.jacobian({});
  return Linear{1 - linear.xx, -linear.xy, -linear.yx, 1 - linear.yy}.inverse()(turn({}));
}

}  // namespace

Symmetry::Symmetry(const Shape& shape, const Subject& subject) {
  // Where the outline is the mask's, the part is drawn against black.
  ScaleSpace outlined;
  if (subject.outlined) {
    Grey drawing = subject.picture[0];
    for (int y = 0; y < drawing.height(); ++y) {
      for (int x = 0; x < drawing.width(); ++x)
        drawing.at(x, y) = subject.region.at(x, y) != 0 ? 85 + drawing.at(x, y) * 2 / 3 : 0;
    }
    outlined.assign(drawing);
  }
  EdgeProbe probe(subject.outlined ? outlined : subject.picture);
  const Edges& edges = shape.edges(0);
  const auto failures = [&](const Homography& turn) {
    probe.look(edges, turn, 0);
    std::vector<bool> failed(edges.size());
    for (int i = 0; i < edges.size(); ++i) failed[i] = !probe.matches(i, shape.tolerance(0));
    return failed;
  };
  const std::vector<bool> unreliable = failures({});

  // Any axis of symmetry is near the edges' centroid.
  Point centroid;
  for (int i = 0; i < edges.size(); ++i) centroid = centroid + edges[i].at * (1.F / edges.size());
  const int angles = std::min(kMostAngles, round_up(static_cast<int>(2 * kPi * shape.radius() / kStep), 4));
  const auto is_same = [&](const Homography& a, const Homography& b) {
    const Point one = shape.centre() + Point{shape.radius(), 0},
                other = shape.centre() - Point{shape.radius(), 0};
    return squared(a(one) - b(one)) + squared(a(other) - b(other)) < 1;
  };
  std::vector<Homography> settled = {{}};
  int alike = 0;
  float best_score = 0;
  Point axis = centroid;
  for (int step = 1; step < angles; ++step) {
    const float angle = 2 * kPi * step / angles;
    Placement turn = {Homography::affine(Linear::turn(angle), centroid, centroid), 0, 1};
    for (int level = shape.coarsest(); turn.score >= kAlike; level = std::max(0, level - 2)) {
      turn = shape.settle(probe, turn.homography, Motion::rigid, level, 4, 512);
      alike += level == shape.coarsest() && turn.score >= kAlike;
      if (level == 0) break;
    }
    const auto repeats = [&](const Homography& other) { return is_same(turn.homography, other); };
    if (turn.score < kAlike || std::any_of(settled.begin(), settled.end(), repeats)) continue;
    settled.push_back(turn.homography);
    if (std::abs(turn.homography.jacobian({}).angle()) > kPi / 2 && turn.score > best_score) {
      best_score = turn.score;
      axis = fixed_point(turn.homography);
    }
  }

  std::vector<bool> chosen(edges.size(), false);
  std::vector<Edge> telling;
  const auto differs = [&](const std::vector<bool>& failed) {
    int count = 0;
    for (int i = 0; i < edges.size(); ++i) count += failed[i] && !unreliable[i];
    return count > kStrayEdges;
  };
  const auto tell_apart = [&](const Homography& turn) {
    const std::vector<bool> failed = failures(turn);
    if (!differs(failed)) return false;
    int told = 0;
    for (int i = 0; i < edges.size(); ++i) told += failed[i] && chosen[i];
    for (int i = 0; i < edges.size() && told < kTellingEach; ++i) {
      if (!failed[i] || unreliable[i] || chosen[i]) continue;
      chosen[i] = true;
      telling.push_back(edges[i]);
      ++told;
    }
    return true;
  };
  std::set<int, std::greater<>> orders;
  for (size_t i = 1; i < settled.size(); ++i) {
    if (tell_apart(settled[i])) {
      near_.push_back(settled[i]);
    } else if (const float angle = std::abs(settled[i].jacobian({}).angle()); angle * angles > kPi) {
      orders.insert(static_cast<int>(std::lround(2 * kPi / angle)));
    }
  }
  // A nearly round shape, such as a cam, also passes for itself when turned a little. But a true symmetry can
  // be repeated all the way round.
  for (const int order : orders) {
    for (int step = 1; step < order; ++step) {
      const Homography turn = Homography::affine(Linear::turn(2 * kPi * step / order), axis, axis);
      if (differs(failures(turn))) break;
      exact_.push_back(turn);
    }
    if (static_cast<int>(exact_.size()) + 1 == order) break;
    exact_.clear();
  }

  // The search may have left a round shape at any angle, even between two teeth.
  is_round_ = alike >= kRoundShare * angles;
  for (int step = 1; is_round_ && step < angles; ++step) {
    const Homography turn = Homography::affine(Linear::turn(2 * kPi * step / angles), axis, axis);
    const auto repeats = [&](const Homography& other) { return is_same(turn, other); };
    if (tell_apart(turn) && std::none_of(near_.begin(), near_.end(), repeats)) near_.push_back(turn);
  }
  if (is_round_ && near_.empty()) axis_ = axis;
  telling_ = Edges(telling, kMostTelling);
}

float Symmetry::evidence(const Shape& shape, EdgeProbe& probe, const Homography& pose) const {
  constexpr float kCutoff = 3;
  // By strength, since where the telling edges are all absent, noise would pass for them.
  probe.look(telling_, pose, shape.frame_level(probe.frame(), pose, 0));
  float found = 0, own = 0;
  for (int i = 0; i < probe.size(); ++i) {
    const float room = 1 - probe.offset(i) * probe.offset(i) / (kCutoff * kCutoff);
    found += std::max(probe.strength(i), 0.F) * std::max(room, 0.F);
    own += telling_[i].strength;
  }
  return found / own;
}

std::vector<Homography> Symmetry::rivals(const Shape& shape, EdgeProbe& probe, const Homography& pose) const {
  constexpr float kWorthTrying = 0.8F;
  if (near_.empty()) return {};
  const float own = evidence(shape, probe, pose);
  std::vector<std::pair<float, size_t>> ranks;
  ranks.reserve(near_.size());
  for (size_t i = 0; i < near_.size(); ++i) ranks.emplace_back(evidence(shape, probe, pose * near_[i]), i);
  std::sort(ranks.begin(), ranks.end(), std::greater());
  std::vector<Homography> best;
  for (const auto& [found, i] : ranks) {
    if (best.size() < kRivals && found > kWorthTrying * std::max(own, ranks[0].first))
      best.push_back(pose * near_[i]);
  }
  return best;
}

Homography Symmetry::most_upright(const Homography& pose, Point centre) const {
  const auto angle_of = [&](const Homography& map) { return map.jacobian(centre).angle(); };
  if (axis_) return pose * Homography::affine(Linear::turn(-angle_of(pose)), *axis_, *axis_);
  Homography best = pose;
  for (const Homography& turn : exact_) {
    if (std::abs(angle_of(pose * turn)) < std::abs(angle_of(best))) best = pose * turn;
  }
  return best;
}

}  // namespace fernery::planar
