// The frame is warped onto the silhouette, and the edges that matched tell the tones of the part and of its
// ground. Another tone is something in the way, and proves nothing. These do:
//
// - bare ground where the part should be;
// - the part's own tone where many of its edges should be, or behind a stretch that should be thin;
// - that tone in a hole or a mark, with nothing of it beside the outline nearby;
// - that tone in a small lump that grows out of the outline, or along a side that runs on past its corner.
#include "tasks/planar/silhouette.hpp"

#include "fernery/features/patches.hpp"

namespace fernery::planar {
namespace {

// Tones, as shares of the contrast between the part and its ground.
constexpr float kSameTone = 0.25F, kGroundTone = 0.2F, kFinestTone = 0.05F;
constexpr float kLeastContrast = 8;           // grey levels
constexpr float kMostAcross = 200;            // pixels; a larger part is judged at a coarser level
constexpr float kRimFrom = 2, kRimTo = 3.5F;  // pixels from the outline
constexpr float kClear = 4;                   // pixels from an edge, where its blur has ended
constexpr float kThin = 10;                   // pixels across
constexpr float kOverrun = 12;                // pixels
constexpr int kEdgeSamples = 200;
constexpr size_t kDeepSamples = 300;
// Shares of the body's pixels.
constexpr float kLeastFlaw = 0.004F, kSmallHole = 0.06F, kLeastShown = 0.3F, kLargestLump = 0.3F;
constexpr float kSmallestFlaw = 8;         // pixels
constexpr float kMostUnexplained = 0.33F;  // of the edges

// Steps that cross an edge's blur.
constexpr std::array<Point, 8> kAround = {
    {{2, 0}, {2, 2}, {0, 2}, {-2, 2}, {-2, 0}, {-2, -2}, {0, -2}, {2, -2}}};

struct Tones {
  float body, ground;
  float contrast() const { return std::abs(body - ground); }
};

std::vector<float> tones_at(const Grey& picture, const std::vector<Pixel>& pixels) {
  std::vector<float> tones;
  tones.reserve(pixels.size());
  for (const auto [x, y] : pixels) tones.push_back(picture.at(x, y));
  return tones;
}

float share_near(const std::vector<float>& tones, float tone, float tolerance) {
  const auto near = [&](float other) { return std::abs(other - tone) <= tolerance; };
  return static_cast<float>(std::count_if(tones.begin(), tones.end(), near)) /
         std::max<size_t>(tones.size(), 1);
}

bool on_border(const Grey& plane, Pixel p) {
  return p.x == 0 || p.y == 0 || p.x == plane.width() - 1 || p.y == plane.height() - 1;
}

// The tones of a picture whose border is of one, and the mask that they imply.
std::optional<std::pair<Tones, Grey>> against_ground(const Grey& picture) {
  const auto border = [&](int x, int y) {
    return on_border(picture, {static_cast<int16_t>(x), static_cast<int16_t>(y)});
  };
  const std::vector<float> around = tones_at(picture, pixels_of(where(picture, border)));
  const float ground = quantile(around, 0.5F);
  const auto departing = [&](float least) {
    return where(picture, [&](int x, int y) { return std::abs(picture.at(x, y) - ground) > least; });
  };
  float most = 0;
  for (int y = 0; y < picture.height(); ++y) {
    for (int x = 0; x < picture.width(); ++x) most = std::max(most, std::abs(picture.at(x, y) - ground));
  }
  const Tones tones = {quantile(tones_at(picture, pixels_of(departing(0.4F * most))), 0.5F), ground};
  if (most < kLeastContrast || tones.contrast() < kLeastContrast ||
      share_near(around, ground, kSameTone * tones.contrast()) < 0.9F)
    return std::nullopt;
  return std::pair(tones, departing(tones.contrast() / 2));
}

}  // namespace

std::optional<Silhouette> Silhouette::of(const Subject& subject) {
  const Grey& whole = subject.region;
  const int across = std::max(whole.width(), whole.height()) - 2 * subject.margin;
  const int level = nearest_level(subject.picture, across / kMostAcross * 1.19F);
  Grey picture = subject.picture[level], solid, cover;
  Tones tones = {};
  if (subject.outlined) {
    cover = ScaleSpace(subject.region)[level];
    solid = where(cover, [&](int x, int y) { return cover.at(x, y) >= 128; });
    picture = ScaleSpace(subject.photograph)[level];
    tones.body = quantile(tones_at(subject.picture[level], pixels_of(solid)), 0.5F);
    tones.ground = tones.body + std::max(40.F, 3 * subject.outline_strength);
  } else if (auto found = against_ground(picture)) {
    std::tie(tones, solid) = std::move(*found);
  } else {
    return std::nullopt;
  }
  const std::vector<Pixel> covered = pixels_of(solid), core = pixels_of(eroded(solid, 2.5F));
  if (covered.empty() || pieces_of(solid)[0].size() < 0.8F * covered.size()) return std::nullopt;
  const bool is_thick = 4 * core.size() > covered.size();
  // Most of a slender part is its blurred sides, so its own tone is that of its middle.
  if (is_thick && !subject.outlined) tones.body = quantile(tones_at(picture, core), 0.5F);
  if (tones.contrast() < kLeastContrast) return std::nullopt;
  if (is_thick && share_near(tones_at(picture, core), tones.body, kSameTone * tones.contrast()) < 0.8F)
    return std::nullopt;

  Grey within = where(solid, [&](int x, int y) { return solid.at(x, y) == 0; });
  const std::vector<Pixel> around = take_piece(within, {0, 0});
  within.fill(255);
  for (const auto [x, y] : around) within.at(x, y) = 0;
  const Nearest outline(within);
  const float full_cover = subject.outlined ? quantile(tones_at(cover, covered), 0.8F) : 1;
  const auto likeness = [&](int x, int y) {
    const float own = 1 - std::abs(picture.at(x, y) - tones.body) / tones.contrast();
    if (!subject.outlined) return own;
    return std::min(cover.at(x, y) / full_cover, is_thick && solid.at(x, y) != 0 ? own : 1.F);
  };

  // The zones reach past the part by a quarter of its length.
  IntBox box = {covered[0].x, covered[0].y, covered[0].x, covered.back().y};
  for (const Pixel p : covered)
    box = {std::min<int>(box.x0, p.x), box.y0, std::max<int>(box.x1, p.x), box.y1};
  const int room = 5 + std::max(box.x1 - box.x0, box.y1 - box.y0) / 4;
  const int left = std::max(0, box.x0 - room), top = std::max(0, box.y0 - room);
  Silhouette result;
  result.zones_.resize(std::min(solid.width(), box.x1 + room) - left,
                       std::min(solid.height(), box.y1 + room) - top);
  Grey& zones = result.zones_;
  for (int v = 0; v < zones.height(); ++v) {
    for (int u = 0; u < zones.width(); ++u) {
      const float distance = outline.distance(u + left, v + top), like = likeness(u + left, v + top);
      const Zone inner = like >= 0.85F ? body : like <= 0.3F ? opening : unsure;
      zones.at(u, v) = distance == 0         ? inner
                       : distance < kRimFrom ? unsure
                       : distance <= kRimTo  ? rim
                                             : outside;
    }
  }
  const auto zone = [&](Zone wanted) {
    return where(zones, [&](int x, int y) { return zones.at(x, y) == wanted; });
  };
  result.body_ = pixels_of(zone(body));
  result.rim_ = pixels_of(zone(rim));
  result.openings_ = pieces_of(zone(opening));
  const std::vector<Pixel> deep = is_thick ? pixels_of(eroded(zone(body), 1.5F)) : result.body_;
  if (deep.size() < 8 || result.rim_.empty()) return std::nullopt;
  for (size_t i = 0; i < std::min(kDeepSamples, deep.size()); ++i)
    result.deep_.push_back(deep[i * deep.size() / std::min(kDeepSamples, deep.size())]);
  const Point corner = {static_cast<float>(left), static_cast<float>(top)};
  result.to_subject_ = Homography::from_level(level) * Homography::affine({}, {}, corner);
  result.to_zones_ = Homography::affine({}, corner, {}) * Homography::from_level(-level);
  return result;
}

// The frame in the zones' pixels.
class Silhouette::View {
 public:
  View(const Silhouette& part, const Homography& pose, const ScaleSpace& frame)
      : part_(part), tones_(part.zones_.width(), part.zones_.height()) {
    const Homography to_frame = pose * part.to_subject_;
    const float zoom = to_frame.jacobian({tones_.width() / 2.F, tones_.height() / 2.F}).zoom();
    const int level = nearest_level(frame, zoom);
    blur_ = std::clamp(1 / zoom, 1.F, 4.F);
    const Homography map = Homography::from_level(-level) * to_frame;
    const Grey& plane = frame[level];
    const auto shown = [&](Point p) {
      return p.x >= 0 && p.y >= 0 && p.x <= plane.width() - 1 && p.y <= plane.height() - 1;
    };
    const int run = map.h[6] == 0 && map.h[7] == 0 ? tones_.width() : 16;  // short enough to be straight
    for (int y = 0; y < tones_.height(); ++y) {
      for (int x = 0; x < tones_.width(); x += run) {
        const int count = std::min(run, tones_.width() - x);
        const Point first = map({static_cast<float>(x), static_cast<float>(y)});
        const Point last = map({static_cast<float>(x + count), static_cast<float>(y)}),
                    step = (last - first) * (1.F / count);
        sample_patch(plane, {first.x, first.y, step.x, 0, step.y, 0}, count, 1, &tones_.at(x, y));
        for (int i = 0; i < count && !(shown(first) && shown(last)); ++i) {
          if (!shown(first + step * static_cast<float>(i))) tones_.at(x + i, y) = kUnseen;
        }
      }
    }
  }

  // From the two sides of the edges that matched. False if they show no part on a ground.
  bool learn_tones(const EdgeProbe& probe, float tolerance) {
    std::vector<float> inner, outer;
    for (int i = 0; i < std::min(probe.size(), kEdgeSamples); ++i) {
      if (!probe.matches(i, tolerance)) continue;
      const Edge edge = probe.edges()[i];
      for (const float along : {kClear, -kClear, 3.F, -3.F, 2.F, -2.F, 1.F, -1.F}) {
        const Pixel p = beside(edge, along);
        if (zone(p) != body) continue;
        if (tone(p) != kUnseen) inner.push_back(tone(p));
        break;
      }
      for (const float along : {-kClear, kClear}) {
        if (const Pixel p = beside(edge, along); tone(p) != kUnseen && zone(p) >= rim)
          outer.push_back(tone(p));
      }
    }
    if (inner.empty()) return false;
    shading_ = {quantile(inner, 0.5F), 0, 0};
    ground_ = quantile(outer, 0.5F);
    std::vector<float> contrasts = outer;
    for (float& value : contrasts) value = std::abs(value - shading_[0]);
    contrast_ = quantile(contrasts, 0.5F);
    has_ground_ = share_near(outer, ground_, kGroundTone * contrast_) >= 0.75F || find_ground_beyond(outer);
    ground_grain_ = grain_of(outer, ground_);
    grain_ = grain_of(inner, shading_[0]);
    for (int pass = 0; pass < 3; ++pass) fit_shading();
    return contrast_ > 2;
  }

  bool shows_too_little() const {
    const auto shown = [&](Pixel p) { return is_like_body(p); };
    return std::count_if(part_.deep_.begin(), part_.deep_.end(), shown) < kLeastShown * part_.deep_.size();
  }

  bool shows_bare_ground() const {
    if (!has_ground_) return false;
    float bare = 0, nearly_bare = 0;
    std::vector<float> foreign;
    for (const Pixel p : part_.body_) {
      if (is_like_body(p) || tone(p) == kUnseen) continue;
      // Blur takes an edge through every tone between those of its two sides.
      bool by_ground = false, by_beyond = false;
      for (const Point step : kAround) {
        const Pixel next = nearest(point(p) + step * blur_);
        by_ground = by_ground || is_like_ground(next);
        by_beyond = by_beyond || (!is_ground(next) && (tone(next) < ground_) == (ground_ < shading_at(p)));
      }
      if (is_like_ground(p) && !by_beyond) {
        ++nearly_bare;
        bare += is_ground(p) ? 1 : 0;
      } else if (!by_ground) {
        foreign.push_back(tone(p));
      }
    }
    const auto others = static_cast<float>(foreign.size());
    const bool is_small = nearly_bare < kSmallHole * part_.body_.size();  // and so mostly blur
    if (is_small && nearly_bare >= least_flaw() && others < least_flaw()) return true;
    // Some of a textured thing in the way has the ground's tone by chance, but more of it has not.
    return bare >= least_flaw() &&
           (bare >= others || share_near(foreign, quantile(foreign, 0.5F), ground_grain_) > 0.7F);
  }

  bool lacks_edges(const EdgeProbe& probe, float tolerance) const {
    const int count = std::min(probe.size(), kEdgeSamples);
    int unexplained = 0;
    for (int i = 0; i < count; ++i) {
      if (probe.matches(i, tolerance)) continue;
      const std::array<Pixel, 4> sides = across(probe.edges()[i]);
      unexplained += std::any_of(sides.begin(), sides.end(), [&](Pixel p) { return is_body(p); });
    }
    return unexplained > kMostUnexplained * count;
  }

  // A thin stretch matches the side of any thick part, so its other side must show too.
  bool is_too_thick(const EdgeProbe& probe, float tolerance) const {
    int thin = 0, thick = 0, matched = 0;
    for (int i = 0; i < std::min(probe.size(), kEdgeSamples); ++i) {
      if (!probe.matches(i, tolerance)) continue;
      ++matched;
      const Edge edge = probe.edges()[i];
      const float inwards = zone(beside(edge, -3)) >= rim ? 1 : -1;
      const Pixel near = beside(edge, -3 * inwards);
      for (int depth = 3; depth <= kThin + kRimTo && zone(near) >= rim; ++depth) {
        const Pixel far = beside(edge, inwards * static_cast<float>(depth));
        if (zone(far) < rim) continue;
        const bool goes_on =
            (tone(far) - shading_at(far)) * (tone(near) - shading_at(near)) < 0 && has_ground_;
        ++(goes_on || is_like_body(far) ? thick : thin);
        break;
      }
    }
    return thick > thin && 4 * thick > matched;
  }

  bool lacks_an_opening() const {
    for (const std::vector<Pixel>& opening : part_.openings_) {
      Point sum;
      float closed = 0, seamless = 0;
      bool is_joined = false;  // or else it is a loose piece, such as a small part within a gasket
      for (const Pixel p : opening) {
        if (!is_like_body(p)) continue;
        sum = sum + point(p);
        ++closed;
        seamless += is_body(p) ? 1 : 0;
        for (const Point step : kAround)
          is_joined = is_joined || zone(nearest(point(p) + step * 0.5F)) != Zone::opening;
      }
      if (!is_joined || closed < std::max(kSmallestFlaw, std::min<float>(opening.size(), 100) / 8)) continue;
      if (seamless >= 0.9F * opening.size()) return true;
      // A part of the same tone that lay across it would cross the outline too, most likely by the short way.
      float to_outline = INFINITY, to_crossing = INFINITY;
      for (const Pixel p : part_.rim_) {
        const float distance = squared(point(p) - sum * (1 / closed));
        to_outline = std::min(to_outline, distance);
        if (departure(p) < contrast_ / 2 || tone(p) == kUnseen) to_crossing = std::min(to_crossing, distance);
      }
      const float detour = 2 * seamless > closed ? 1.15F : 2;
      if (to_crossing > detour * detour * to_outline) return true;
    }
    return false;
  }

  bool has_a_lump() const {
    const auto merged = [&](Pixel p) { return is_body(p); };
    if (!has_ground_ || std::none_of(part_.rim_.begin(), part_.rim_.end(), merged)) return false;
    Grey neighbours = where(part_.zones_, [&](int x, int y) {
      const Pixel p = {static_cast<int16_t>(x), static_cast<int16_t>(y)};
      return zone(p) >= rim && std::abs(tone(p) - ground_) > contrast_ / 2;
    });
    bool found = false;
    for (const Pixel seed : part_.rim_) {
      if (neighbours.at(seed.x, seed.y) == 0) continue;
      const std::vector<Pixel> piece = take_piece(neighbours, seed);
      const auto goes_on = [&](Pixel p) { return on_border(neighbours, p) || tone(p) == kUnseen; };
      // With a real neighbour, a lump may be its far end.
      if (piece.size() > kLargestLump * part_.body_.size() ||
          std::any_of(piece.begin(), piece.end(), goes_on))
        return false;
      const auto own = static_cast<float>(std::count_if(piece.begin(), piece.end(), merged));
      found = found || (own >= 2 * least_flaw() && 4 * own >= piece.size());
    }
    return found;
  }

  // A neighbour of the same tone may touch anywhere, but hardly ever with its side in line with the part's.
  std::vector<Overrun> overruns(const EdgeProbe& probe, float tolerance) const {
    std::vector<Overrun> found;
    for (int i = 0; i < probe.size(); ++i) {
      const Edge edge = probe.edges()[i];
      const Point start = part_.to_zones_(edge.at);
      const Point inwards = edge.normal * (zone(beside(edge, -3)) >= rim ? kRimFrom : -kRimFrom);
      for (const float way : {-1.F, 1.F}) {
        const Point along = Point{edge.normal.y, -edge.normal.x} * way;
        const Point end = start + along * kOverrun + inwards;
        const Pixel past = nearest(start + along * (kOverrun / 2) + inwards);
        if (zone(past) >= rim && zone(nearest(end)) == outside && is_like_body(past) &&
            probe.matches(i, tolerance) && runs_straight(start, along, inwards * (1.25F * blur_)))
          found.push_back({start - along * (kOverrun / 2) + inwards, end});
      }
    }
    return found;
  }

 private:
  static constexpr float kUnseen = -1000;

  // Neighbours may line much of the outline. Then the ground is the tone of most of what lies around, if
  // enough of the outline borders on it too. Only those tones are kept.
  bool find_ground_beyond(std::vector<float>& outer) {
    std::vector<float> around;
    for (int y = 0; y < tones_.height(); y += 4) {
      for (int x = 0; x < tones_.width(); x += 4) {
        if (part_.zones_.at(x, y) == outside && tones_.at(x, y) != kUnseen) around.push_back(tones_.at(x, y));
      }
    }
    const float ground = quantile(around, 0.5F), contrast = std::abs(ground - shading_[0]);
    const float room = kGroundTone * contrast;
    if (share_near(around, ground, room) < 0.5F || share_near(outer, ground, room) < 0.4F) return false;
    const auto is_other = [&](float value) { return std::abs(value - ground) > room; };
    outer.erase(std::remove_if(outer.begin(), outer.end(), is_other), outer.end());
    ground_ = quantile(outer, 0.5F);
    contrast_ = std::abs(ground_ - shading_[0]);
    return true;
  }

  // Whether the tones across an edge stay as they are, from some way before a point to some way after it.
  bool runs_straight(Point start, Point along, Point inwards) const {
    constexpr int kSteps = 12;
    const float inner = tone_between(start + inwards), middle = tone_between(start);
    const float seam = std::max(1.5F * grain_, 2 * kFinestTone * contrast_);
    float change = 0;
    for (int step = -kSteps / 2; step <= kSteps; ++step) {
      const Point at = start + along * (kOverrun * static_cast<float>(step) / kSteps);
      const float own = tone_between(at + inwards), outer = tone_between(at - inwards);
      if (std::abs(own - inner) > seam || std::abs(own - outer) < contrast_ / 2 ||
          std::abs(tone_between(at) - middle) > kSameTone * contrast_)
        return false;
      change += (own - shading_at(nearest(at))) * (step <= 0 ? -1.F : step >= kSteps / 2 ? 1.F : 0.F);
    }
    return std::abs(change) / (kSteps / 2.F + 1) <= kFinestTone * contrast_;
  }

  float tone_between(Point p) const {
    const Point first = {std::floor(p.x), std::floor(p.y)}, share = p - first;
    const auto row = [&](float down) {
      return (1 - share.x) * tone(nearest(first + Point{0, down})) +
             share.x * tone(nearest(first + Point{1, down}));
    };
    return (1 - share.y) * row(0) + share.y * row(1);
  }

  static Point point(Pixel p) { return {static_cast<float>(p.x), static_cast<float>(p.y)}; }
  Pixel nearest(Point p) const {
    return {static_cast<int16_t>(std::clamp(p.x + 0.5F, 0.F, tones_.width() - 1.F)),
            static_cast<int16_t>(std::clamp(p.y + 0.5F, 0.F, tones_.height() - 1.F))};
  }
  Pixel beside(const Edge& edge, float along) const {
    return nearest(part_.to_zones_(edge.at) + edge.normal * along);
  }
  std::array<Pixel, 4> across(const Edge& edge) const {
    return {beside(edge, -3), beside(edge, -1.5F), beside(edge, 1.5F), beside(edge, 3)};
  }
  float tone(Pixel p) const { return tones_.at(p.x, p.y); }
  uint8_t zone(Pixel p) const { return part_.zones_.at(p.x, p.y); }
  float shading_at(Pixel p) const { return shading_[0] + shading_[1] * p.x + shading_[2] * p.y; }
  float departure(Pixel p) const { return std::abs(tone(p) - shading_at(p)); }
  bool is_body(Pixel p) const { return departure(p) <= grain_; }
  bool is_like_body(Pixel p) const { return departure(p) <= kSameTone * contrast_; }
  bool is_ground(Pixel p) const { return std::abs(tone(p) - ground_) <= ground_grain_; }
  bool is_like_ground(Pixel p) const { return std::abs(tone(p) - ground_) <= kSameTone * contrast_; }
  float least_flaw() const { return std::max(kSmallestFlaw, kLeastFlaw * part_.body_.size()); }

  float grain_of(std::vector<float> tones, float usual) const {
    for (float& value : tones) value = std::abs(value - usual);
    return std::max(0.4F * kSameTone * contrast_, std::min(5 * quantile(tones, 0.5F), kSameTone * contrast_));
  }

  // Fits a plane to the tones that are the body's so far, and narrows what counts as such.
  void fit_shading() {
    Equations<3> system = {};
    std::vector<Pixel> kept;
    for (const Pixel p : part_.deep_) {
      if (!is_body(p)) continue;
      kept.push_back(p);
      const std::array<double, 4> row = {1, 1. * p.x, 1. * p.y, tone(p)};
      for (int i = 0; i < 3; ++i) {
        for (int k = 0; k < 4; ++k) system[i][k] += row[i] * row[k];
      }
    }
    for (const int i : {1, 2}) system[i][i] += 100;
    if (!solve(system)) return;
    for (int i = 0; i < 3; ++i) shading_[i] = static_cast<float>(system[i][3]);
    std::vector<float> departures;
    departures.reserve(kept.size());
    for (const Pixel p : kept) departures.push_back(departure(p));
    grain_ = std::clamp(4.5F * quantile(departures, 0.5F), kFinestTone * contrast_, kSameTone * contrast_);
  }

  const Silhouette& part_;
  Plane<float> tones_;
  std::array<float, 3> shading_ = {};  // the body's tone at the origin, and its slopes
  float ground_ = 0, contrast_ = 0;
  float grain_ = 0, ground_grain_ = 0;  // how far the body's and the ground's own pixels depart from those
  float blur_ = 1;                      // how much wider than the reference's the frame's edges are
  bool has_ground_ = false;
};

Verdict Silhouette::judge(const Homography& pose, const EdgeProbe& probe, float tolerance) const {
  View view(*this, pose, probe.frame());
  if (!view.learn_tones(probe, tolerance) || view.shows_too_little() || view.shows_bare_ground() ||
      view.lacks_edges(probe, tolerance) || view.is_too_thick(probe, tolerance) || view.lacks_an_opening() ||
      view.has_a_lump())
    return {true, {}};
  std::vector<Overrun> overruns = view.overruns(probe, tolerance);
  for (Overrun& each : overruns) each = {pose(to_subject_(each.within)), pose(to_subject_(each.beyond))};
  return {false, std::move(overruns)};
}

bool Silhouette::covers(const Homography& pose, Point point) const {
  const Point at = to_zones_(pose.inverse()(point)) + Point{0.5F, 0.5F};
  return at.x >= 0 && at.y >= 0 && at.x < zones_.width() && at.y < zones_.height() &&
         zones_.at(static_cast<int>(at.x), static_cast<int>(at.y)) <= body;
}

}  // namespace fernery::planar
