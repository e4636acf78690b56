#include "tasks/classify/regions.hpp"

#include <cmath>

#include "fernery/learn/softmax.hpp"

namespace fernery {
namespace {

// More than this many rescored windows only give chance more tries.
constexpr size_t kShortlist = 5;
// Windows that overlap more than this are the same guess.
constexpr float kSameGuess = 0.7F;
// Ridge scores run from about 0 for the wrong class to 1 for the right one.
constexpr float kWindowSharpness = 15;

const std::vector<Box>& search_boxes() {
  static const std::vector<Box> boxes = [] {
    std::vector<Box> all;
    for (const LatticeWindow& window : search_windows()) all.push_back(window.window().box);
    return all;
  }();
  return boxes;
}

size_t position_of_max(Span<const float> values) {
  return std::max_element(values.begin(), values.end()) - values.begin();
}

std::vector<size_t> shortlist(Span<const float> scores, size_t classes) {
  const std::vector<Box>& boxes = search_boxes();
  std::vector<float> best(boxes.size());
  for (size_t i = 0; i < best.size(); ++i)
    best[i] = *std::max_element(&scores[i * classes], &scores[i * classes] + classes);
  std::vector<size_t> chosen;
  while (chosen.size() < kShortlist) {
    const Box& box = boxes[chosen.emplace_back(position_of_max(best))];
    for (size_t i = 0; i < best.size(); ++i) best[i] = iou(box, boxes[i]) > kSameGuess ? -HUGE_VALF : best[i];
  }
  return chosen;
}

}  // namespace

Span<const LatticeWindow> search_windows() {
  static const std::vector<LatticeWindow> windows = [] {
    constexpr float kMaxAspect = 2.6F;
    constexpr std::array<int, 6> kSides = {5, 7, 9, 12, 15, kLattice};
    std::vector<LatticeWindow> all;
    for (const int width : kSides) {
      for (const int height : kSides) {
        if (std::max(width, height) > kMaxAspect * std::min(width, height)) continue;
        for (uint8_t y = 0; y <= kLattice - height; ++y) {
          for (uint8_t x = 0; x <= kLattice - width; ++x) {
            all.push_back({x, y, static_cast<uint8_t>(x + width), static_cast<uint8_t>(y + height)});
          }
        }
      }
    }
    return all;
  }();
  return windows;
}

std::vector<float> WindowRanker::rank(Span<const uint16_t> integral) const {
  return map_.apply(count_pyramids(integral, search_windows()).view());
}

Box WindowRanker::region(Span<const uint16_t> integral, int label) const {
  require(label >= 0 && label < classes(), "there is no class ", label);
  const std::vector<float> scores = rank(integral);
  size_t best = 0;
  for (size_t i = 0; i < search_windows().size(); ++i)
    best = scores[i * classes() + label] > scores[best * classes() + label] ? i : best;
  return settle(scores, label, best);
}

Box WindowRanker::settle(Span<const float> scores, int label, size_t window) const {
  // The top window alone tends to be the object's most telling part; with its neighbours it is the whole.
  constexpr float kNeighbour = 0.4F, kTemperature = 0.3F;  // the latter in deviations of the image's scores
  const std::vector<Box>& boxes = search_boxes();
  double sum = 0, squares = 0;
  std::vector<float> near_scores;
  std::vector<Box> near;
  for (size_t i = 0; i < boxes.size(); ++i) {
    const double score = scores[i * classes() + label];
    sum += score;
    squares += score * score;
    if (iou(boxes[i], boxes[window]) <= kNeighbour) continue;
    near.push_back(boxes[i]);
    near_scores.push_back(static_cast<float>(score));
  }
  const double mean = sum / boxes.size(),
               deviation = std::sqrt(std::max(1e-12, squares / boxes.size() - mean * mean));
  const std::vector<float> weights = softmax(near_scores, static_cast<float>(1 / (kTemperature * deviation)));
  Box box;
  for (size_t i = 0; i < near.size(); ++i) {
    const Box share = near[i].scaled(weights[i], weights[i]);
    box = {box.x0 + share.x0, box.y0 + share.y0, box.x1 + share.x1, box.y1 + share.y1};
  }
  return intersection(box, RelativeWindow().box);
}

RegionSearch::RegionSearch(const Archive& archive, const ImageDescriber& describer)
    : ranker_(archive.section("ranker"), counted_words(describer)),
      scorer_(archive.section("scorer"), describer.parts()) {
  require_intact(ranker_.classes() == scorer_.outputs(),
                 "its windows are ranked and scored for different classes");
}

RegionSearch::Found RegionSearch::search(const ImageDescriber& describer, const ImageWords& words) const {
  const size_t count = classes();
  const std::vector<float> ranks = ranker_.rank(integral_counts(words));
  const std::vector<size_t> chosen = shortlist(ranks, count);
  std::vector<RelativeWindow> windows;
  windows.reserve(chosen.size());
  for (const size_t window : chosen) windows.push_back({search_boxes()[window]});
  const std::vector<float> scores = scorer_.apply(describer.pool(words, windows).view());

  std::vector<float> merits(scores.size()), tops(chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    for (size_t c = 0; c < count; ++c)
      merits[i * count + c] = scores[i * count + c] + ranks[chosen[i] * count + c];
    tops[i] = *std::max_element(&merits[i * count], &merits[i * count] + count);
  }
  const size_t winner = position_of_max(merits);
  return {ranker_.settle(ranks, static_cast<int>(winner % count), chosen[winner / count]),
          softmax_mean(scores, tops, kWindowSharpness)};
}

}  // namespace fernery
