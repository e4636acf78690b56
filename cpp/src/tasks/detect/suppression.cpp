#include "tasks/detect/suppression.hpp"

#include <cmath>
#include <unordered_map>

namespace fernery::detection {
namespace {

constexpr float kSameBox = 0.7F;  // the IoU above which two classes are taken to claim one object

bool explains(const Candidate& better, const Candidate& worse, float overlap) {
  if (better.label != worse.label) return iou(better.place, worse.place) > kSameBox;
  return shared_area(better.place, worse.place) >
         overlap * std::min(better.place.box.area(), worse.place.box.area());
}

// Visits the squares of a coarse grid that a box touches, until `visit` returns true.
template <class Visit>
bool any_square(const Box& box, float side, const Visit& visit) {
  const auto square = [&](float at) { return static_cast<int64_t>(std::floor(at / side)); };
  for (int64_t y = square(box.y0); y <= square(box.y1); ++y) {
    for (int64_t x = square(box.x0); x <= square(box.x1); ++x) {
      if (visit(y * (int64_t{1} << 32) + x)) return true;
    }
  }
  return false;
}

}  // namespace

void sort_by_score(std::vector<Candidate>& candidates) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.score > b.score; });
}

void suppress(std::vector<Candidate>& candidates, float overlap) {
  if (candidates.empty()) return;
  sort_by_score(candidates);
  // Kept boxes are filed under the squares that they touch, so a box meets only its neighbours. With squares
  // of the boxes' root-mean-square size, the mean box touches a few.
  double squares = 0;
  for (const Candidate& found : candidates)
    squares += std::pow(std::max(found.place.box.width(), found.place.box.height()), 2);
  const auto side = static_cast<float>(std::sqrt(squares / static_cast<double>(candidates.size())) + 1);
  std::unordered_map<int64_t, std::vector<size_t>> filed;
  std::vector<Candidate> kept;
  for (Candidate& found : candidates) {
    const Box hull = found.place.hull();
    const bool explained = any_square(hull, side, [&](int64_t square) {
      const std::vector<size_t>& near = filed[square];
      return std::any_of(near.begin(), near.end(),
                         [&](size_t i) { return explains(kept[i], found, overlap); });
    });
    if (explained) continue;
    any_square(hull, side, [&](int64_t square) {
      filed[square].push_back(kept.size());
      return false;
    });
    kept.push_back(std::move(found));
  }
  candidates = std::move(kept);
}

}  // namespace fernery::detection
