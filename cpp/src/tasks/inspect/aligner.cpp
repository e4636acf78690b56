#include "tasks/inspect/aligner.hpp"

#include <cmath>

#include "core/pixel_kernels.hpp"
#include "fernery/core/resample.hpp"
#include "tasks/inspect/kernels.hpp"

namespace fernery::inspection {
namespace {

constexpr float kHalfTurn = 3.14159265F;
constexpr float kTurnStep = kHalfTurn / 32;
constexpr float kShadingSigma = 10;
constexpr int kCandidates = 8, kSteps = 6;

Plane<float> halved(const Plane<float>& plane) {
  return about_centre(plane, 2, plane.width() / 2, plane.height() / 2);
}

Plane<float> without_shading(const Plane<float>& plane) {
  Plane<float> detail = plane;
  FERNERY_DISPATCH(add_scaled)(smooth(plane, kShadingSigma).row(0), -1, plane.stride() * plane.height(),
                               detail.row(0));
  return detail;
}

// The signed square roots of a plane's values, which keep one glint from deciding the match, scaled to reach
// kSmallLimit. They are written about `zero`, in rows that are `stride` apart.
template <class Byte>
void write_roots(const Plane<float>& plane, float peak, int zero, Byte* bytes, ptrdiff_t stride) {
  for (int y = 0; y < plane.height(); ++y) {
    for (int x = 0; x < plane.width(); ++x) {
      const float value = plane.at(x, y),
                  root = kSmallLimit * std::sqrt(std::min(1.F, std::abs(value) / peak));
      bytes[y * stride + x] = static_cast<Byte>(zero + static_cast<int>(std::copysign(root, value)));
    }
  }
}

float peak_of(const Plane<float>& plane) {
  float peak = 1;
  for (int y = 0; y < plane.height(); ++y) {
    for (int x = 0; x < plane.width(); ++x) peak = std::max(peak, std::abs(plane.at(x, y)));
  }
  return peak;
}

float dot(const Buffer<float>& a, const Buffer<float>& b) {
  return FERNERY_DISPATCH(inner_product)(a.data(), b.data(), a.size());
}

}  // namespace

Aligner::Edges::Edges(const Plane<float>& detail, size_t count) {
  struct Edge {
    float dx, dy;
    int x, y;
  };
  std::vector<Edge> edges;
  for (int y = 1; y + 1 < detail.height(); ++y) {
    for (int x = 1; x + 1 < detail.width(); ++x) {
      edges.push_back({(detail.at(x + 1, y) - detail.at(x - 1, y)) / 2,
                       (detail.at(x, y + 1) - detail.at(x, y - 1)) / 2, x, y});
    }
  }
  const auto rank = [](const Edge& e) { return std::tuple(-e.dx * e.dx - e.dy * e.dy, e.y, e.x); };
  edges.resize(std::max(edges.size(), count), {0, 0, 0, 0});
  std::partial_sort(edges.begin(), edges.begin() + count, edges.end(),
                    [&](const Edge& a, const Edge& b) { return rank(a) < rank(b); });
  for (const auto& [dx, dy, x, y] : Span<const Edge>(edges.data(), count)) {
    xs.push_back(x + (1.F - detail.width()) / 2);
    ys.push_back(y + (1.F - detail.height()) / 2);
    values.push_back(detail.at(x, y));
    slopes[0].push_back(dx);
    slopes[1].push_back(dy);
    slopes[2].push_back(xs.back() * dy - ys.back() * dx);
  }
  length = std::sqrt(dot(values, values));

  // Damping keeps a step small where the edges do not settle it, as a ring does not settle its turn.
  double h[3][3];
  for (int i = 0; i < 9; ++i) h[i / 3][i % 3] = dot(slopes[i / 3], slopes[i % 3]);
  const double damping = 0.01 * (h[0][0] + h[1][1]) + 1e-6;
  h[0][0] += damping, h[1][1] += damping, h[2][2] += damping * dot(xs, xs) / count + 1e-6;
  const auto cofactor = [&](int i, int j) {
    return h[(i + 1) % 3][(j + 1) % 3] * h[(i + 2) % 3][(j + 2) % 3] -
           h[(i + 1) % 3][(j + 2) % 3] * h[(i + 2) % 3][(j + 1) % 3];
  };
  const double determinant = h[0][0] * cofactor(0, 0) + h[0][1] * cofactor(0, 1) + h[0][2] * cofactor(0, 2);
  for (int i = 0; i < 9; ++i) inverse_hessian[i / 3][i % 3] = cofactor(i / 3, i % 3) / determinant;
}

Aligner::Aligner(const Archive& archive, int width, int height) : width_(width), height_(height) {
  const Span<const float> pixels = archive.get_within<float>("template", {height, width}, -1e5F, 1e5F);
  const Span<const float> limits = archive.get_within<float>("limits", {2, 3}, -1e5F, 1e5F);
  least_ = {limits[0], limits[1], limits[2]};
  most_ = {limits[3], limits[4], limits[5]};
  const auto ordered = [](float least, float most, float bound) {
    return -bound <= least && least <= most && most <= bound;
  };
  require_intact(ordered(least_.x, most_.x, width / 2.F) && ordered(least_.y, most_.y, height / 2.F) &&
                     ordered(least_.radians, most_.radians, kHalfTurn),
                 "limits is out of range");

  const Plane<float> full = without_shading(to_planes({pixels.data(), width, height})[0]);
  half_template_ = halved(full);
  full_ = Edges(full, 2048);
  half_ = Edges(half_template_, 768);

  const Plane<float> quarter = halved(half_template_);
  const float span = most_.radians - least_.radians, peak = peak_of(quarter);
  const int count = std::max(1, static_cast<int>(std::ceil(span / kTurnStep - 0.01F)));
  const int length = round_up(quarter.width() * quarter.height(), 4);
  std::vector<int8_t> rows(static_cast<size_t>(count) * length);
  for (int turn = 0; turn < count; ++turn) {
    turns_.push_back(least_.radians + (turn + 0.5F) * span / count);
    write_roots(bring_to_rest(quarter, {0, 0, -turns_.back()}), peak, 0, &rows[turn * length],
                quarter.width());
  }
  turned_.assign(rows.data(), count, length, length);
}

Pose Aligner::within_limits(Pose pose) const {
  // Written so that NaN, too, comes out inside.
  const auto held = [](float value, float least, float most) {
    return std::min(most, std::max(least, value));
  };
  return {held(pose.x, least_.x, most_.x), held(pose.y, least_.y, most_.y),
          held(std::remainder(pose.radians, 2 * kHalfTurn), least_.radians, most_.radians)};
}

// The best shift of each turn that beats its neighbours.
std::vector<Aligner::Match> Aligner::search(const Plane<float>& quarter) const {
  const int width = quarter.width(), height = quarter.height(), turns = turned_.rows();
  const auto whole = [](float at) { return static_cast<int>(std::lround(at / 4)); };
  const int left = whole(least_.x), shifts = whole(most_.x) - left + 1;
  Plane<uint8_t> padded(3 * width, 3 * height, kSmallZero);
  write_roots(quarter, peak_of(quarter), kSmallZero, &padded.at(width, height), padded.stride());
  // For each shift across, a strip as wide as the template: then a shift down is only an offset.
  const ptrdiff_t strip = ptrdiff_t{width} * padded.height();
  Buffer<uint8_t> strips(shifts * strip);
  for (int x = 0; x < shifts; ++x) {
    for (int y = 0; y < padded.height(); ++y)
      std::copy_n(&padded.at(width + left + x, y), width, &strips[x * strip + y * width]);
  }
  std::vector<Match> best(turns, {{}, -INFINITY});
  Buffer<int32_t> products(shifts * turned_.padded_rows());
  for (int y = whole(least_.y); y <= whole(most_.y); ++y) {
    turned_.multiply(&strips[(height + y) * width], shifts, strip, kSmallZero, products.data());
    for (int x = 0; x < shifts; ++x) {
      for (int turn = 0; turn < turns; ++turn) {
        const float agreement = products[x * turned_.padded_rows() + turn];
        if (agreement > best[turn].agreement)
          best[turn] = {{4.F * (left + x), 4.F * y, turns_[turn]}, agreement};
      }
    }
  }
  std::vector<Match> peaks;
  for (int turn = 0; turn < turns; ++turn) {
    const float beside =
        std::max(best[(turn + 1) % turns].agreement, best[(turn + turns - 1) % turns].agreement);
    if (best[turn].agreement >= beside) peaks.push_back(best[turn]);
  }
  return peaks;
}

Pose Aligner::refine(const Plane<float>& detail, const Edges& edges, float spacing, Pose pose) const {
  Buffer<float> samples(edges.values.size());
  for (int done = 0; done < kSteps; ++done) {
    FERNERY_DISPATCH(sample_posed)(detail, pose.scaled(1 / spacing), edges.xs.data(), edges.ys.data(),
                                   samples.size(), samples.data());
    const float gain = edges.length / (std::sqrt(dot(samples, samples)) + 1e-3F);
    std::array<double, 3> step = {};
    for (int j = 0; j < 3; ++j) {
      const float pull = gain * dot(edges.slopes[j], samples) - dot(edges.slopes[j], edges.values);
      for (int i = 0; i < 3; ++i) step[i] += edges.inverse_hessian[i][j] * pull;
    }
    pose.radians -= static_cast<float>(step[2]);
    const double cos = std::cos(pose.radians), sin = std::sin(pose.radians);
    pose.x -= static_cast<float>(spacing * (cos * step[0] - sin * step[1]));
    pose.y -= static_cast<float>(spacing * (sin * step[0] + cos * step[1]));
    pose = within_limits(pose);
  }
  return pose;
}

Pose Aligner::locate(const Plane<float>& thumbnail) const {
  require(thumbnail.width() == width_ && thumbnail.height() == height_, "the thumbnail has the wrong size");
  const Plane<float> full = without_shading(thumbnail), half = halved(full);
  std::vector<Match> matches = search(halved(half));
  const auto keep_best = [&](size_t count) {
    std::stable_sort(matches.begin(), matches.end(),
                     [](const Match& a, const Match& b) { return a.agreement > b.agreement; });
    matches.resize(std::min(count, matches.size()));
  };
  keep_best(kCandidates);
  for (auto& [pose, agreement] : matches) {
    pose = refine(half, half_, 2, pose);
    // Judged on every pixel, since a wrong turn may match all the edges and still put something where nothing
    // is.
    const Plane<float> moved = bring_to_rest(half, pose.scaled(0.5F));
    agreement =
        FERNERY_DISPATCH(inner_product)(moved.row(0), half_template_.row(0), moved.stride() * moved.height());
  }
  keep_best(1);
  return refine(full, full_, 1, matches[0].pose);
}

}  // namespace fernery::inspection
