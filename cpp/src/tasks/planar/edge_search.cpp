// Each direction of an edge has a map of bytes that say how well each pixel serves as one. A template is then
// a list of offsets into the maps, and one addition scores a whole vector of places (after Hinterstoisser and
// others, 2012).
#include "tasks/planar/edge_search.hpp"

#include <cstring>

#include "tasks/planar/regions.hpp"

namespace fernery::planar {
namespace {

constexpr float kStep = 1.5F;  // pixels that the furthest edge moves from one template to the next
constexpr int kMostAngles = 360;
constexpr size_t kMostZooms = 64;  // at one level, so that templates can be numbered in 15 bits
constexpr int kMissingLevels = 4;
constexpr int kOffsets = 64, kOffsetsIfTextured = 128;
constexpr float kFaintShare = 0.15F;  // of the shape's usual strength; fainter edges respond less
constexpr int kTileWidth = 3 * kVectorBytes, kTileHeight = 128;  // bounds the maps' memory
constexpr size_t kLeastPeaks = 30, kPixelsToAPeak = 120;

class LevelSearch {
 public:
  LevelSearch(const Shape& shape, int level, Span<const float> zooms)
      : shape_(shape), edges_(shape.edges(shape.coarsest())), level_(level) {
    const float spacing = ScaleSpace::spacing(level);
    const int most = edges_.size() > 2 * kOffsetsIfTextured ? kOffsetsIfTextured : kOffsets;
    length_ = std::min(most, round_up(edges_.size(), kOffsetGroup));
    float radius = 0;
    std::vector<float> strengths;
    for (int i = 0; i < std::min(length_, edges_.size()); ++i) {
      radius = std::max(
          radius, std::sqrt(squared(edges_[i].at - shape.centre())) * zooms[zooms.size() - 1] / spacing);
      either_ = either_ || edges_[i].either;
      strengths.push_back(edges_[i].strength);
    }
    faint_ = std::clamp(kFaintShare * quantile(strengths, 0.5F), 1.F, 4.F);
    reach_ = static_cast<int>(radius) + 2;
    maps_.resize(kTileWidth + 2 * reach_ + kVectorBytes / 4,
                 map_height() * (kDirections + (either_ ? kDirections / 2 : 0)));
    const int angles = std::min(kMostAngles, round_up(static_cast<int>(2 * kPi * radius / kStep) + 1, 4));
    for (const float zoom : zooms) {
      for (int turn = 0; turn < angles; ++turn) add_template(2 * kPi * turn / angles, zoom);
    }
  }

  void run(const Grey& plane, float least, std::vector<Placement>& found) {
    Plane<int16_t> sums(round_up(plane.width(), kVectorBytes), plane.height()), winners = sums;
    for (int top = 0; top < plane.height(); top += kTileHeight) {
      for (int left = 0; left < plane.width(); left += kTileWidth) {
        const int right = std::min(left + kTileWidth, plane.width()),
                  bottom = std::min(top + kTileHeight, plane.height());
        const IntBox box = {std::max(left - reach_, 2), std::max(top - reach_, 2),
                            std::min(right + reach_, plane.width() - 2),
                            std::min(bottom + reach_, plane.height() - 2)};
        if (box.x0 >= box.x1 || box.y0 >= box.y1) return;
        const auto in_maps = [&](int x, int y) { return &maps_.at(x - left + reach_, y - top + reach_); };
        std::memset(maps_.row(0), 0, maps_.stride() * maps_.height());
        FERNERY_DISPATCH(edge_responses)(plane, box, faint_, either_, in_maps(box.x0, box.y0), maps_.stride(),
                                         maps_.stride() * map_height());
        for (int y = top; y < bottom; ++y)
          FERNERY_DISPATCH(best_templates)(in_maps(left, y), right - left, offsets_, length_,
                                           &sums.at(left, y), &winners.at(left, y));
      }
    }
    const auto full = static_cast<float>(length_ * kFullResponse);
    for (const auto& [sum, x, y] : peaks(sums, plane.width(), static_cast<int>(least * full))) {
      const Point place = to_image({static_cast<float>(x), static_cast<float>(y)}, level_);
      found.push_back({Homography::affine(views_[winners.at(x, y)], shape_.centre(), place), 0, sum / full});
    }
  }

 private:
  int map_height() const { return kTileHeight + 2 * reach_; }

  void add_template(float angle, float zoom) {
    views_.push_back(Linear::turn(angle, zoom));
    const Linear view = views_.back() * (1 / ScaleSpace::spacing(level_));
    const auto whole = [](float value) { return static_cast<int>(value + 16384.5F) - 16384; };
    for (int i = 0; i < length_; ++i) {
      const Edge edge = edges_[i % edges_.size()];
      if (views_.size() == 1) bearings_.push_back(std::atan2(edge.normal.y, edge.normal.x));
      const Point at = view(edge.at - shape_.centre());
      const int direction =
          whole((bearings_[i] + angle) * kDirections / (2 * kPi) + kDirections) % kDirections;
      const int map = edge.either ? kDirections + direction % (kDirections / 2) : direction;
      offsets_.push_back(
          static_cast<int32_t>((map * map_height() + whole(at.y)) * maps_.stride() + whole(at.x)));
    }
  }

  // The sum, x and y of the highest peaks.
  static std::vector<std::array<int, 3>> peaks(const Plane<int16_t>& sums, int width, int least) {
    std::vector<std::array<int, 3>> peaks;
    for (int y = 0; y < sums.height(); ++y) {
      for (int x = 0; x < width; ++x) {
        const int sum = sums.at(x, y);
        bool is_peak = sum > least;
        for (int k = 0; k < 9 && is_peak; ++k) {
          const int u = x + k % 3 - 1, v = y + k / 3 - 1;
          if (u >= 0 && v >= 0 && u < width && v < sums.height()) is_peak = sum >= sums.at(u, v) + (k < 4);
        }
        if (is_peak) peaks.push_back({sum, x, y});
      }
    }
    std::sort(peaks.begin(), peaks.end(), std::greater());
    peaks.resize(
        std::min(peaks.size(), kLeastPeaks + static_cast<size_t>(width) * sums.height() / kPixelsToAPeak));
    return peaks;
  }

  const Shape& shape_;
  const Edges& edges_;
  int level_, length_, reach_;
  bool either_ = false;
  float faint_;
  Grey maps_;                    // one below another
  std::vector<float> bearings_;  // of the edges' normals
  std::vector<Linear> views_;    // of each template
  std::vector<int32_t> offsets_;
};

}  // namespace

std::vector<Placement> search(const Shape& shape, const ScaleSpace& frame, float least_zoom, float most_zoom,
                              float least) {
  const float spacing = ScaleSpace::spacing(shape.coarsest()), octaves = std::log2(most_zoom / least_zoom);
  const float per_octave = std::min(std::log(2.F) * shape.radius() / spacing / kStep, 32.F);
  const int count = std::max(1, static_cast<int>(std::ceil(octaves * per_octave)));
  std::vector<std::vector<float>> zooms(frame.levels());
  for (int i = 0; i < count; ++i) {
    const float zoom = least_zoom * std::exp2(octaves * (i + 0.5F) / count);
    // A narrow frame may lack the level, yet hold a narrow shape.
    const int wanted = ScaleSpace::level_of(zoom * spacing),
              level = std::clamp(wanted, 0, frame.levels() - 1);
    const bool may_fit = wanted <= level + kMissingLevels &&
                         zoom * shape.radius() < std::max(frame[0].width(), frame[0].height());
    if (may_fit && zooms[level].size() < kMostZooms) zooms[level].push_back(zoom);
  }
  std::vector<Placement> found;
  for (int level = 0; level < frame.levels(); ++level) {
    if (!zooms[level].empty()) LevelSearch(shape, level, zooms[level]).run(frame[level], least, found);
  }
  std::stable_sort(found.begin(), found.end(), is_better);
  return found;
}

}  // namespace fernery::planar
