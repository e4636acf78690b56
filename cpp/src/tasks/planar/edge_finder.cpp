// The search's rough poses slide onto the frame's edges, an octave finer at a time, and most fall away. Those
// left are tried at the turns that look much the same. Then, best first, each that the frame does not
// contradict takes the edges that it matched, which no later one may count.
#include "tasks/planar/edge_finder.hpp"

#include "tasks/planar/edge_search.hpp"
#include "tasks/planar/print.hpp"

namespace fernery::planar {
namespace {

constexpr float kSmallestRadius = 24;          // pixels in the frame, unless the rules leave no choice
constexpr float kSmallestTexturedRadius = 48;  // if keypoints will find smaller copies
constexpr float kRoughShare = 0.8F;  // of the least score, that a pose must have before it is refined
// Over the root of the number of edges, this is the score that clutter may add. A plain part with enough of
// them needs no such margin, as its silhouette is checked.
constexpr float kChance = 3.4F, kPlainChance = 6, kAmpleRoot = 19;
// A tilt that moves edges by this share of the radius lets parts of other shapes fit, and needs more score.
constexpr float kSteep = 0.12F, kSteepScore = 0.7F, kPlainSteepScore = 0.88F, kTiltCost = 0.15F;
// So does a plain part that is shrunk below both this radius and this zoom, as blur hides what contradicts
// it.
constexpr float kClearRadius = 40, kClearZoom = 0.75F;
constexpr float kWorthTilting = 0.7F;  // a score at the coarsest level
constexpr float kConclusive = 0.9F;    // a score that needs no other pose tried
// A hint with this many patches stands although its edges fail, as a lettered sign's do when it is blurred.
constexpr int kAmplePatches = 40;
constexpr float kRecognised = 0.75F;  // a score at which a contradicted pose still accounts for its edges
constexpr float kQueued = 0.65F;      // a score that a copy keeps when others hide both its ends
constexpr int kCoarseEdges = 64, kMiddleEdges = 160;
constexpr float kWhole = 0.995F;  // a score that no rival could beat
// With this radius, in a level's pixels, a textured target need not match any finer.
constexpr float kAmpleRadius = 50;
constexpr float kMostDisplaced = 0.05F, kLeastDisplaced = 16;

// The turn and zoom, or the turn at a given zoom, that is nearest to a pose about a point.
Homography nearest_motion(const Homography& pose, Point centre, std::optional<float> zoom) {
  const Linear view = pose.jacobian(centre);
  return Homography::affine(Linear::turn(view.angle(), zoom.value_or(view.zoom())), centre, pose(centre));
}

// The edges of the frame that copies have taken.
class Claims {
 public:
  explicit Claims(const Grey& frame) : taken_(frame.width() / 2 + 1, frame.height() / 2 + 1, 0) {}

  // The share of the probe's edges that matched and are free.
  float free_share(const EdgeProbe& probe, float tolerance) const {
    int count = 0;
    for (int i = 0; i < probe.size(); ++i) {
      if (!probe.matches(i, tolerance)) continue;
      const auto [x, y] = cell(probe, i);
      count += taken_.at(x, y) == 0;
    }
    return static_cast<float>(count) / static_cast<float>(probe.size());
  }

  void take(const EdgeProbe& probe, float tolerance) {
    const int reach = static_cast<int>(std::ceil(ScaleSpace::spacing(probe.level()) / 2));
    for (int i = 0; i < probe.size(); ++i) {
      if (!probe.matches(i, tolerance)) continue;
      const auto [column, row] = cell(probe, i);
      for (int y = std::max(row - reach, 0); y <= std::min(row + reach, taken_.height() - 1); ++y) {
        for (int x = std::max(column - reach, 0); x <= std::min(column + reach, taken_.width() - 1); ++x)
          taken_.at(x, y) = 1;
      }
    }
  }

 private:
  std::pair<int, int> cell(const EdgeProbe& probe, int i) const {
    const Point at = to_image(probe.expected(i), probe.level());
    return {std::min(static_cast<int>(at.x / 2), taken_.width() - 1),
            std::min(static_cast<int>(at.y / 2), taken_.height() - 1)};
  }

  Grey taken_;
};

}  // namespace

struct EdgeFinder::Fit : Placement {
  int level = 0;  // of the shape, at which it was scored
};

EdgeFinder::EdgeFinder(const Grey& picture, const Grey& mask, const EdgeRules& rules)
    : rules_(rules),
      subject_(picture, mask),
      shape_(subject_),
      symmetry_(shape_, subject_),
      silhouette_(Silhouette::of(subject_)) {}

EdgeFinder::Fit EdgeFinder::refine(EdgeProbe& probe, const Homography& guess, Motion motion,
                                   int level) const {
  const int finest = shape_.finest(guess), steps = motion == Motion::perspective ? 5 : 2;
  Fit fit = {{guess, 0, 1}, level};
  for (level = std::max(level, finest); fit.score >= kRoughShare * rules_.least_score;
       level = std::max(finest, level - 2)) {
    const bool is_last = level == finest;
    const Fit finer = {shape_.settle(probe, fit.homography, motion, level, is_last ? 4 * steps : steps,
                                     is_last ? INT32_MAX : kMiddleEdges),
                       level};
    // Blur and noise take a texture's fine detail, but not a plain part's outline.
    const bool is_ample = fit.inliers > 0 && shape_.radius() >= kAmpleRadius * ScaleSpace::spacing(fit.level);
    if (!silhouette_ && is_ample && finer.score < 0.7F * fit.score && fit.score > 1.25F * rules_.least_score)
      return {shape_.settle(probe, fit.homography, motion, fit.level, 4 * steps), fit.level};
    fit = finer;
    if (is_last) break;
  }
  return fit;
}

EdgeFinder::Fit EdgeFinder::best_turn(EdgeProbe& probe, const Placement& rough, Motion motion,
                                      int level) const {
  Fit best = refine(probe, rough.homography, motion, level);
  // At a wrong angle, the fine edges of a round shape may not match at all.
  const bool is_promising = symmetry_.is_round() && rough.score >= 0.5F + rules_.least_score / 2;
  if (best.score < rules_.least_score && !is_promising) return best;
  for (int round = 0; round < 2 && best.score < kWhole; ++round) {
    const bool is_lost = round == 0 && is_promising && best.score < 0.6F;
    const int before = best.score < rules_.least_score ? 0 : best.inliers;
    for (const Homography& rival :
         symmetry_.rivals(shape_, probe, is_lost ? rough.homography : best.homography)) {
      const Fit fit = refine(probe, rival, motion, is_lost ? std::min(level, 2) : 0);
      if (fit.score > best.score) best = fit;
    }
    if (best.inliers <= before || best.score < rules_.least_score || !symmetry_.is_round()) break;
  }
  return best;
}

// From 0 for none, to 1 for one that is steep.
float EdgeFinder::tilt(const Homography& pose) const {
  const Homography upright = nearest_motion(pose, shape_.centre(), std::nullopt);
  const float radius = shape_.radius();
  float moved = 0;
  for (const Point arm : {Point{radius, 0}, Point{0, radius}, Point{-radius, 0}, Point{0, -radius}})
    moved = std::max(moved, std::sqrt(squared(pose(shape_.centre() + arm) - upright(shape_.centre() + arm))));
  return std::min(1.F, moved / (kSteep * radius * upright.jacobian({}).zoom()));
}

// A tilt can make a triangle or a disc fit itself in many ways, so the pose with least of it is the
// likeliest.
float EdgeFinder::merit(const Placement& fit) const {
  return fit.score -
         (silhouette_ && rules_.motion == Motion::perspective ? kTiltCost * tilt(fit.homography) : 0);
}

float EdgeFinder::least_score(const Fit& fit, bool is_hinted) const {
  if (!silhouette_ && is_hinted) return rules_.least_score;
  const float root = std::sqrt(static_cast<float>(shape_.edges(fit.level).size()));
  float doubt = kSteepScore * tilt(fit.homography) + kChance / root;
  if (silhouette_) {
    const float zoom = fit.homography.jacobian(shape_.centre()).zoom();
    const float clear = std::min(kClearRadius, kClearZoom * shape_.radius());
    const float shrunk = std::clamp(2.5F * (1 - zoom * shape_.radius() / clear), 0.F, 1.F);
    const float chance = std::max(0.F, kPlainChance / root - kPlainChance / kAmpleRoot);
    doubt = std::max(chance, std::min(kPlainSteepScore,
                                      chance + kPlainSteepScore * std::max(tilt(fit.homography), shrunk)));
  }
  return rules_.least_score + (1 - rules_.least_score) * doubt;
}

// The probe has looked at the fit.
Verdict EdgeFinder::judge(const EdgeProbe& probe, const Fit& fit) const {
  const float tolerance = shape_.tolerance(fit.level);
  if (!silhouette_)
    return {print_differs(subject_.picture, subject_.region, probe.frame(), fit.homography,
                          ScaleSpace::spacing(probe.level())),
            {}};
  // Edges that are there, but not quite in their place, are those of another size of part or hole.
  const auto displaced =
      static_cast<float>(probe.count_matches(INFINITY) - probe.count_matches(3 * tolerance - 2));
  if (displaced >= std::max(kLeastDisplaced, kMostDisplaced * probe.size())) return {true, {}};
  return silhouette_->judge(fit.homography, probe, tolerance);
}

std::vector<Placement> EdgeFinder::choose(EdgeProbe& probe, std::vector<Fit> fits) const {
  const auto margin = static_cast<float>(subject_.margin);
  std::stable_sort(fits.begin(), fits.end(), [&](const Fit& a, const Fit& b) { return merit(a) > merit(b); });

  Claims claims(probe.frame()[0]);
  std::vector<std::pair<Fit, std::vector<Overrun>>> kept;
  for (const Fit& fit : fits) {
    const float tolerance = shape_.tolerance(fit.level);
    shape_.settle(probe, fit.homography, rules_.motion, fit.level, 0);
    const float free = claims.free_share(probe, tolerance);
    if (free < std::max(0.8F * rules_.least_score, 0.5F * fit.score)) continue;
    Verdict verdict = rules_.strict ? judge(probe, fit) : Verdict();
    if (!verdict.contradicted || fit.score >= kRecognised) claims.take(probe, tolerance);
    if (!verdict.contradicted) kept.emplace_back(fit, std::move(verdict.overruns));
  }

  // Copies that queue along a rail have their sides in line.
  const auto is_next_copy = [&](const Overrun& overrun) {
    return std::any_of(fits.begin(), fits.end(), [&](const Fit& other) {
      return other.score >= kQueued && silhouette_->covers(other.homography, overrun.beyond) &&
             !silhouette_->covers(other.homography, overrun.within);
    });
  };
  std::vector<Placement> copies;
  for (const auto& [fit, overruns] : kept) {
    if (2 * std::count_if(overruns.begin(), overruns.end(), is_next_copy) <
        static_cast<ptrdiff_t>(overruns.size()))
      continue;
    const Homography upright = symmetry_.most_upright(fit.homography, shape_.centre());
    copies.push_back({upright * Homography::affine({}, {}, {margin, margin}), fit.inliers, fit.score});
  }
  return copies;
}

std::vector<Placement> EdgeFinder::find(const ScaleSpace& frame, Span<const Placement> hints,
                                        bool all) const {
  EdgeProbe probe(frame);
  std::vector<Fit> fits;
  // The fit's score if it is kept, or else 0.
  const auto consider = [&](const Placement& rough, Motion motion, int level, bool is_hint) {
    const Fit fit = best_turn(probe, rough, motion, level);
    const float zoom = fit.homography.jacobian(shape_.centre()).zoom();
    if (!(zoom > 0.9F * rules_.least_zoom && zoom < 1.1F * rules_.most_zoom)) return 0.F;
    if (fit.score < least_score(fit, is_hint)) return 0.F;
    fits.push_back(fit);
    return fit.score;
  };

  const int coarsest = shape_.coarsest();
  const bool is_rigid = rules_.motion == Motion::rigid, may_tilt = rules_.motion == Motion::perspective;
  const auto margin = static_cast<float>(subject_.margin);
  std::vector<Placement> vouched;
  for (const Placement& hint : hints) {
    Homography pose = hint.homography * Homography::affine({}, {margin, margin}, {});
    if (!may_tilt)
      pose =
          nearest_motion(pose, shape_.centre(), is_rigid ? std::optional(rules_.least_zoom) : std::nullopt);
    const float score = consider({pose}, rules_.motion, std::min(shape_.finest(pose) + 2, coarsest), true);
    if (may_tilt && score == 0 && hint.inliers >= kAmplePatches) vouched.push_back(hint);
  }
  if (!all && !fits.empty() && !(silhouette_ && may_tilt)) {
    if (auto copies = choose(probe, fits); !copies.empty() && copies[0].score >= kConclusive) return copies;
  }

  const Motion flat = is_rigid ? Motion::rigid : Motion::similar;
  const float smallest = rules_.has_keypoints && !silhouette_ ? kSmallestTexturedRadius : kSmallestRadius;
  const float least_zoom =
      std::max(rules_.least_zoom, std::min({smallest / shape_.radius(), 1.F, rules_.most_zoom}));
  for (const Placement& peak :
       search(shape_, frame, least_zoom, rules_.most_zoom, kRoughShare * rules_.least_score)) {
    const Placement rough = shape_.settle(probe, peak.homography, flat, coarsest, 1, kCoarseEdges);
    if (rough.score < kRoughShare * rules_.least_score) continue;
    const float score = consider(rough, flat, coarsest - 2, false);
    if (may_tilt && score < kConclusive && rough.score >= kWorthTilting)
      consider(rough, Motion::perspective, coarsest, false);
  }
  std::vector<Placement> copies = choose(probe, std::move(fits));
  const Point centre = shape_.centre() - Point{margin, margin};
  for (const Placement& hint : vouched) {
    const float reach = shape_.radius() * hint.homography.jacobian(centre).zoom() / 2;
    const auto is_near = [&](const Placement& copy) {
      return squared(copy.homography(centre) - hint.homography(centre)) < reach * reach;
    };
    if (std::none_of(copies.begin(), copies.end(), is_near)) copies.push_back(hint);
  }
  std::stable_sort(copies.begin(), copies.end(), is_better);
  return copies;
}

}  // namespace fernery::planar
