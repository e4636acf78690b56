#include "tasks/planar/landmarks.hpp"

#include "tasks/planar/recognition.hpp"
#include "tasks/planar/regions.hpp"

namespace fernery::planar {
namespace {

constexpr float kRadius = 2.5F;   // pixels of its level, within which a keypoint is the landmark
constexpr float kLeastArea = 80;  // pixels to a candidate
constexpr float kDepth = 5;       // pixels of its level inside a mask
constexpr int kLeastSightings = 2;

}  // namespace

std::vector<Landmark> candidate_landmarks(const ScaleSpace& reference, const Grey& mask, int wanted) {
  const Nearest outside(where(mask, [&](int x, int y) { return mask.at(x, y) == 0; }));
  const auto is_on_part = [&](const Keypoint& point, int level) {
    return mask.width() == 0 || outside.distance(static_cast<int>(point.x), static_cast<int>(point.y)) >
                                    kDepth * ScaleSpace::spacing(level);
  };
  std::vector<Landmark> candidates;
  for (int level = 0; level < reference.levels(); ++level) {
    const Grey& plane = reference[level];
    const float area = std::max(kLeastArea, 2.F * plane.width() * plane.height() / wanted);
    std::vector<Keypoint> keypoints = find_keypoints(plane, area);
    orient_keypoints(plane, keypoints);
    for (Keypoint point : keypoints) {
      point.x = ScaleSpace::to_image(point.x, level);
      point.y = ScaleSpace::to_image(point.y, level);
      if (is_on_part(point, level)) candidates.push_back({point, level});
    }
  }
  return candidates;
}

std::vector<int> most_repeatable(Span<const Landmark> candidates, Span<const int> sightings, int wanted) {
  std::vector<std::vector<int>> levels;
  for (size_t i = 0; i < candidates.size(); ++i) {
    levels.resize(std::max<size_t>(levels.size(), candidates[i].level + 1));
    if (sightings[i] >= kLeastSightings) levels[candidates[i].level].push_back(static_cast<int>(i));
  }
  for (std::vector<int>& level : levels)
    std::stable_sort(level.begin(), level.end(), [&](int a, int b) { return sightings[a] > sightings[b]; });
  std::vector<int> chosen;
  for (size_t rank = 0; rank < static_cast<size_t>(wanted); ++rank) {
    for (const std::vector<int>& level : levels) {
      if (rank < level.size() && static_cast<int>(chosen.size()) < wanted) chosen.push_back(level[rank]);
    }
  }
  return chosen;
}

LandmarkIndex::LandmarkIndex(const ScaleSpace& reference, Span<const Landmark> landmarks) {
  for (int level = 0; level < reference.levels(); ++level)
    nearest_.emplace_back(reference[level].width(), reference[level].height(), -1);
  const auto place = [&](size_t i) {
    const auto& [point, level] = landmarks[i];
    return to_level({point.x, point.y}, level);
  };
  for (size_t i = 0; i < landmarks.size(); ++i) {
    Plane<int16_t>& nearest = nearest_[landmarks[i].level];
    const Point centre = place(i);
    const int right = std::min(nearest.width() - 1, static_cast<int>(centre.x + kRadius));
    const int bottom = std::min(nearest.height() - 1, static_cast<int>(centre.y + kRadius));
    for (int y = std::max(0, static_cast<int>(centre.y - kRadius)); y <= bottom; ++y) {
      for (int x = std::max(0, static_cast<int>(centre.x - kRadius)); x <= right; ++x) {
        const Point pixel = {static_cast<float>(x), static_cast<float>(y)};
        int16_t& owner = nearest.at(x, y);
        if (squared(pixel - centre) < (owner < 0 ? kRadius * kRadius : squared(pixel - place(owner))))
          owner = static_cast<int16_t>(i);
      }
    }
  }
}

std::vector<Keypoint> LandmarkIndex::sightings(const ScaleSpace& view, int level,
                                               const Homography& to_reference,
                                               std::vector<uint16_t>& labels) const {
  const float zoom = std::sqrt(to_reference.jacobian({}).determinant());
  const int own_level = ScaleSpace::level_of(ScaleSpace::spacing(level) * zoom);
  std::vector<Keypoint> seen;
  if (own_level < 0 || own_level >= static_cast<int>(nearest_.size())) return seen;
  const Plane<int16_t>& nearest = nearest_[own_level];
  for (const Keypoint& point : level_keypoints(view[level])) {
    const Point from = to_reference(to_image({point.x, point.y}, level));
    const auto [x, y] = to_level(from, own_level) + Point{0.5F, 0.5F};
    if (!(x >= 0 && y >= 0 && x < nearest.width() && y < nearest.height())) continue;
    const int label = nearest.at(static_cast<int>(x), static_cast<int>(y));
    if (label < 0) continue;
    seen.push_back(point);
    labels.push_back(static_cast<uint16_t>(label));
  }
  return seen;
}

}  // namespace fernery::planar
