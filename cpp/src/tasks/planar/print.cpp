// Cells of the reference are compared with the frame. Something in the way has tones of its own, whereas
// another page or label has the same paper between its marks.
#include "tasks/planar/print.hpp"

#include <numeric>

#include "fernery/features/patches.hpp"
#include "tasks/planar/regions.hpp"
#include "tasks/planar/template.hpp"

namespace fernery::planar {
namespace {

constexpr int kSide = 24, kArea = kSide * kSide;
constexpr float kCells = 120;
constexpr int kSlide = 3;            // pixels that a cell may be off, as on a sheet that curls
constexpr float kMatches = 0.7F;     // a correlation
constexpr float kPaperShare = 0.4F;  // of a reference that has paper, which is of one tone
constexpr int kPaperTones = 24;      // grey levels that count as one
constexpr float kSamePaper = 30;     // grey levels of the reference
// Deviations of a cell's tones, in the reference and in the frame, below which its marks may be noise.
constexpr float kLeastDetail = 6, kLeastDetailSeen = 3;
constexpr float kBold = 16;  // a deviation that compression does not remake
// Shares of the cells that have detail.
constexpr float kLeastDiffering = 0.12F, kSmallPart = 0.3F;

struct Cell {
  std::array<float, kArea> values;  // less their mean
  float mean = 0, deviation = 0;

  Cell(const Grey& plane, Point centre, const Linear& step) {
    const Point first = centre - step({(kSide - 1) / 2.F, (kSide - 1) / 2.F});
    sample_patch(plane, {first.x, first.y, step.xx, step.xy, step.yx, step.yy}, kSide, kSide, values.data());
    mean = average([&](int i) { return values[i]; });
    for (float& value : values) value -= mean;
    deviation = std::sqrt(covariance(*this));
  }

  // In lanes, so that the compiler may use vectors.
  template <class Term>
  static float average(const Term& term) {
    std::array<float, 8> sums = {};
    for (int i = 0; i < kArea; i += 8) {
      for (int k = 0; k < 8; ++k) sums[k] += term(i + k);
    }
    return std::accumulate(sums.begin(), sums.end(), 0.F) / kArea;
  }
  float covariance(const Cell& other) const {
    return average([&](int i) { return values[i] * other.values[i]; });
  }
  bool matches(const Cell& other) const { return covariance(other) > kMatches * deviation * other.deviation; }
  float paper(bool is_light) const {
    return mean + quantile({values.begin(), values.end()}, is_light ? 0.9F : 0.1F);
  }
};

struct Pair {
  Cell own, seen;
  const Grey* plane;
  Point centre;
  Linear step;

  bool matches_nearby() const {
    for (int v = -kSlide; v <= kSlide; v += 2) {
      for (int u = -kSlide; u <= kSlide; u += 2) {
        if (own.matches(Cell(*plane, centre + step({static_cast<float>(u), static_cast<float>(v)}), step)))
          return true;
      }
    }
    return false;
  }
};

// The tone of the paper, if much of the reference has one.
std::optional<float> paper_of(const Grey& picture, const Grey& mask) {
  std::array<int, 257> below = {};
  for (int y = 0; y < picture.height(); y += 1 + picture.height() / 50) {
    for (int x = 0; x < picture.width(); x += 1 + picture.width() / 50)
      below[picture.at(x, y) + 1] += mask.width() == 0 || mask.at(x, y) != 0;
  }
  std::partial_sum(below.begin(), below.end(), below.begin());
  const auto count = [&](int first) { return below[first + kPaperTones] - below[first]; };
  int best = 0;
  for (int first = 0; first + kPaperTones <= 256; ++first) best = count(first) > count(best) ? first : best;
  if (count(best) < kPaperShare * below.back()) return std::nullopt;
  return best + kPaperTones / 2.F;
}

// The cells that have detail and are in view.
std::vector<Pair> pairs_of(const ScaleSpace& reference, const Grey& mask, const ScaleSpace& frame,
                           const Homography& pose, float spacing) {
  const float width = reference[0].width(), height = reference[0].height();
  const auto level_at = [&](Point at) {
    // A tilt leaves only what the more shrunken direction can show.
    const Linear back = pose.jacobian(at).inverse();
    return nearest_level(
        reference, spacing * std::sqrt(std::max(squared({back.xx, back.xy}), squared({back.yx, back.yy}))));
  };
  const float pitch = std::max(std::sqrt(width * height / kCells),
                               kSide / 2.F * ScaleSpace::spacing(level_at({width / 2, height / 2})));
  std::vector<Pair> pairs;
  for (int row = 0; row < static_cast<int>(height / pitch); ++row) {
    for (int column = 0; column < static_cast<int>(width / pitch); ++column) {
      const Point at = Point{column + 0.5F, row + 0.5F} * pitch;
      if (!(pose.depth(at) > 0)) continue;
      const int level = level_at(at);
      const float reach = kSide / 2.F * ScaleSpace::spacing(level);
      bool is_shown = true;
      for (const Point corner : {Point{-1, -1}, Point{1, -1}, Point{1, 1}, Point{-1, 1}}) {
        const Point p = at + corner * reach;
        is_shown = is_shown && inside(reference[0], p) && inside(frame[0], pose(p)) &&
                   (mask.width() == 0 || mask.at(static_cast<int>(p.x), static_cast<int>(p.y)) != 0);
      }
      if (!is_shown) continue;
      const Cell own(reference[level], to_level(at, level), {});
      if (own.deviation < kLeastDetail) continue;
      const Linear view = pose.jacobian(at) * ScaleSpace::spacing(level);
      const int seen_at = nearest_level(frame, view.zoom());
      const Linear step = view * (1 / ScaleSpace::spacing(seen_at));
      const Point centre = to_level(pose(at), seen_at);
      pairs.push_back({own, Cell(frame[seen_at], centre, step), &frame[seen_at], centre, step});
    }
  }
  return pairs;
}

// If the frame may be too blurred for the cells, only bold marks at their full strength count.
bool cells_differ(const std::vector<Pair>& pairs, float paper, bool may_be_blurred) {
  std::vector<const Pair*> others;
  std::array<double, 2> sums = {}, squares = {};  // of the reference and the frame, where they match
  double matched = 0;
  for (const Pair& pair : pairs) {
    if (!pair.own.matches(pair.seen)) {
      others.push_back(&pair);
      continue;
    }
    ++matched;
    for (const int i : {0, 1}) {
      const Cell& cell = i == 0 ? pair.own : pair.seen;
      sums[i] += cell.mean;
      squares[i] += cell.mean * cell.mean + cell.deviation * cell.deviation;
    }
  }
  const double least = std::max<double>(3, kLeastDiffering * pairs.size());
  if (matched == 0 || others.size() < least) return false;
  const auto spread = [&](int i) { return std::sqrt(squares[i] - sums[i] * sums[i] / matched); };
  const double gain = spread(1) / spread(0), offset = (sums[1] - gain * sums[0]) / matched;

  int reprinted = 0, blank = 0, unmatched = 0;
  for (const Pair* pair : others) {
    const Cell &own = pair->own, &seen = pair->seen;
    if (gain * own.deviation < kLeastDetailSeen || (may_be_blurred && own.deviation < kBold)) continue;
    const bool is_light = paper > own.mean,
               is_blank = seen.deviation < (may_be_blurred ? 0.75 : 0.4) * gain * own.deviation;
    const bool same_paper =
        std::abs(own.paper(is_light) - paper) < kSamePaper &&
        std::abs(gain * own.paper(is_light) + offset - seen.paper(is_light)) < kSamePaper * gain;
    const bool is_marked = same_paper && !is_blank && seen.deviation < 2.5 * gain * own.deviation;
    if (is_marked && pair->matches_nearby()) continue;
    ++unmatched;
    reprinted += is_marked;
    blank += same_paper && is_blank && !may_be_blurred;
  }
  // A blank sheet may hide some of a page, but not so much that it is likelier another page.
  const int differing = reprinted + (unmatched > (1 - kSmallPart) * pairs.size() ? blank : 0);
  return differing >= least && 5 * differing >= 2 * unmatched;
}

}  // namespace

bool print_differs(const ScaleSpace& reference, const Grey& mask, const ScaleSpace& frame,
                   const Homography& pose, float spacing) {
  const std::optional<float> paper = paper_of(reference[0], mask);
  if (!paper) return false;
  // At a coarse level, one line of text looks like another.
  return cells_differ(pairs_of(reference, mask, frame, pose, spacing), *paper, false) ||
         (spacing > 1 && cells_differ(pairs_of(reference, mask, frame, pose, 1), *paper, true));
}

}  // namespace fernery::planar
