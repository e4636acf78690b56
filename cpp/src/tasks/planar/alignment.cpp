#include "tasks/planar/alignment.hpp"

#include "tasks/planar/template.hpp"

namespace fernery::planar {
namespace {

constexpr float kCoarseSide = 100;  // pixels across the target, at the level where alignment starts
constexpr float kCoarsePatches = 100, kFinePatches = 200;
constexpr float kClosestPatches = 8;  // pixels apart; closer ones would be the same evidence again
constexpr int kRounds = 5;
constexpr int kLeastToGrow = 4, kLeastToRefine = 6;
constexpr int kSoftness = 2;  // levels of extra blur, for a frame that is out of focus

class Aligner {
 public:
  Aligner(const ScaleSpace& reference, Span<const Landmark> landmarks, const ScaleSpace& frame)
      : reference_(reference), landmarks_(landmarks), frame_(frame) {}

  // The part of the target that is in the frame.
  struct Visible {
    float side;  // of a square that covers as much of the frame
    float zoom;
  };

  Visible visible(const Homography& homography) const {
    constexpr int kGrid = 16;
    const float across = static_cast<float>(reference_[0].width()) / kGrid;
    const float down = static_cast<float>(reference_[0].height()) / kGrid;
    float magnification = 0;
    int cells = 0;
    for (int v = 0; v < kGrid; ++v) {
      for (int u = 0; u < kGrid; ++u) {
        const Point from = {(u + 0.5F) * across, (v + 0.5F) * down};
        if (!(homography.depth(from) > 0 && inside(frame_[0], homography(from)))) continue;
        magnification += std::abs(homography.jacobian(from).determinant());
        ++cells;
      }
    }
    const float frame_area = static_cast<float>(frame_[0].width()) * frame_[0].height();
    return {std::sqrt(std::min(frame_area, magnification * across * down)),
            std::sqrt(magnification / std::max(cells, 1))};
  }

  // Looks for about this many patches at one level of the frame, and fits the homography to those seen.
  Alignment round(const Homography& guess, int level, float patches, int softness = 0) const {
    Alignment result = {guess};
    result.level = level + softness;
    const std::vector<Sighting> sightings = look(guess, level, patches, softness, result.tried);
    for (const float cutoff : {6.F, 3.F, 2.F, 2.F}) {
      const auto fitted = refit(result.homography, sightings, cutoff, extent_of(reference_));
      if (!fitted) return result;
      result.homography = *fitted;
    }
    std::vector<float> errors;
    for (const Sighting& sighting : sightings) {
      if (const float error = sighting.error(result.homography); error < 1) errors.push_back(error);
    }
    std::sort(errors.begin(), errors.end());
    result.inliers = static_cast<int>(errors.size());
    if (!errors.empty()) result.residual = std::sqrt(errors[errors.size() / 2]);
    return result;
  }

  // A guess may hold in one part of the target only. Each round then reaches a little further.
  Alignment grow(const Homography& guess, int level, int softness) const {
    Alignment best = round(guess, level, kCoarsePatches, softness);
    for (int done = 1; done < kRounds && best.inliers >= kLeastToGrow && best.inliers < 0.9F * best.tried;
         ++done) {
      const Alignment next = round(best.homography, level, kCoarsePatches, softness);
      const bool grew = next.inliers > best.inliers;
      if (next.inliers >= best.inliers) best = next;
      if (!grew) break;
    }
    return best;
  }

 private:
  // Each cell of a grid over the frame gets one patch, around the most repeatable landmark that falls in it.
  std::vector<Sighting> look(const Homography& guess, int level, float patches, int softness,
                             int& tried) const {
    const float spacing = ScaleSpace::spacing(level), margin = (Template::kMiddle + 2) * spacing;
    const float width = frame_[0].width(), height = frame_[0].height();
    const float cell = std::max(kClosestPatches * spacing, visible(guess).side / std::sqrt(patches));
    const auto cell_at = [cell](float coordinate) { return static_cast<size_t>(coordinate / cell); };
    const size_t columns = cell_at(width) + 1;
    std::vector<bool> taken(columns * (cell_at(height) + 1), false);

    std::vector<Sighting> sightings;
    Template patch;
    for (const Landmark& landmark : landmarks_) {
      const Point from = {landmark.point.x, landmark.point.y}, to = guess(from);
      if (!(guess.depth(from) > 0 && inside(frame_[0], to, {margin, margin}))) continue;
      const size_t place = cell_at(to.y) * columns + cell_at(to.x);
      if (taken[place] || !patch.cut(reference_, from, guess.jacobian(from) * (1 / spacing), softness))
        continue;
      taken[place] = true;
      if (!patch.textured()) continue;
      ++tried;
      if (const std::optional<Sighting> seen = patch.find(frame_, level, to)) sightings.push_back(*seen);
    }
    return sightings;
  }

  const ScaleSpace& reference_;
  Span<const Landmark> landmarks_;
  const ScaleSpace& frame_;
};

}  // namespace

bool Alignment::convincing() const {
  // A partly hidden target fits exactly where it shows. A different object of the same shape fits loosely,
  // here and there.
  constexpr float kExact = 0.15F, kLoose = 0.3F, kExactShare = 0.12F, kLooseShare = 0.4F;
  const float looseness = std::clamp((residual - kExact) / (kLoose - kExact), 0.F, 1.F);
  return inliers >= 8 + (kExactShare + looseness * (kLooseShare - kExactShare)) * tried;
}

bool Alignment::conclusive() const { return inliers >= 12 + 0.5F * tried; }

int count_likenesses(const ScaleSpace& reference, Span<const Point> places, const ScaleSpace& frame,
                     int level, const Homography& guess) {
  const Linear view = guess.jacobian(places[0]) * (1 / ScaleSpace::spacing(level));
  Template patch;
  int count = 0;
  for (const Point& place : places)
    count += patch.cut(reference, place, view) && patch.textured() && patch.find(frame, level, guess(place));
  return count;
}

Alignment align(const ScaleSpace& reference, Span<const Landmark> landmarks, const ScaleSpace& frame,
                const Homography& guess) {
  const Aligner aligner(reference, landmarks, frame);
  const float coarseness = std::max(1.F, aligner.visible(guess).side / kCoarseSide);
  int level = std::min(ScaleSpace::level_of(coarseness), frame.levels() - 1);
  Alignment best = aligner.grow(guess, level, 0);
  if (best.inliers >= kLeastToGrow && !best.conclusive()) {
    const Alignment soft = aligner.grow(best.homography, level, kSoftness);
    if (soft.inliers > best.inliers && soft.convincing() && soft.residual < best.residual) return soft;
  }
  if (best.inliers < kLeastToRefine) return best;

  // Levels finer than the reference itself have nothing to add.
  const float zoom = aligner.visible(best.homography).zoom;
  const int finest = std::min(level, ScaleSpace::level_of(std::max(1.F, zoom)));
  do {
    level = std::max(finest, level - 2);
    const Alignment finer =
        aligner.round(best.homography, level, level < finest + 2 ? kFinePatches : kCoarsePatches);
    // With blur or noise, fine detail is missing, and the coarser answer is the better one.
    const bool holds_up =
        2 * finer.inliers * best.tried >= best.inliers * finer.tried && 2 * finer.inliers >= best.inliers;
    if (!holds_up || (best.convincing() && !finer.convincing())) break;
    best = finer;
  } while (level > finest);
  return best;
}

}  // namespace fernery::planar
