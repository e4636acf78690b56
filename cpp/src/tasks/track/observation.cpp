#include "tasks/track/observation.hpp"

namespace fernery::track {
namespace {

// A probe's step, in the logarithm of a side and in radians. Each moves the target's edge by most of a cell.
constexpr float kSideStep = 0.16F, kAngleStep = 0.15F;
// The share of each measured change that is made in one frame. Shape is the noisiest, and angle
// changes fastest.
constexpr float kSizeGain = 0.6F, kShapeGain = 0.15F, kAngleGain = 0.8F;
// Labels are exp(-falloff × distance²), in cells for shifts and in steps for probes.
constexpr float kShiftFalloff = 0.7F, kProbeFalloff = 0.22F;
// The target is also learned with this many times less detail, so that it is known out of focus.
constexpr float kBlur = 4, kBlurredLabel = 0.8F;
// Shifts beyond this squared distance are background, of which only the hardest few are learned.
constexpr float kNearSquared = 3;
constexpr size_t kHardExamples = 12;

// Where the parabola through three evenly spaced scores peaks, in steps from the middle one.
float summit(float before, float middle, float after) {
  const float curvature = 2 * middle - before - after;
  return std::clamp((after - before) / (2 * std::max(curvature, 1e-3F)), -1.F, 1.F);
}

}  // namespace

Peak find_peak(const Response& response, const View& view, const TaperedWindow& window, float inertia) {
  const int inner = response.reach - 1;
  int x = 0, y = 0;
  float best = response.at(0, 0);
  for (int dy = -inner; dy <= inner; ++dy) {
    for (int dx = -inner; dx <= inner; ++dx) {
      const float score = response.at(dx, dy) / (1 + inertia * (dx * dx + dy * dy));
      if (score > best) best = score, x = dx, y = dy;
    }
  }
  // The labels are Gaussian, so their logarithm is the parabola.
  const auto level = [&](int dx, int dy) {
    return std::log(std::max(response.at(x + dx, y + dy), 0.F) + 0.1F);
  };
  const float dx = x + summit(level(-1, 0), level(0, 0), level(1, 0));
  const float dy = y + summit(level(0, -1), level(0, 0), level(0, 1));
  return {dx, dy, response.at(x, y), view.pose().moved(dx * window.cell_width, dy * window.cell_height)};
}

Observation::Observation(const Frame& frame, const TaperedWindow& window, View surroundings, const Peak& peak)
    : surroundings_(std::move(surroundings)), centre_(frame, window, peak.pose, 0), peak_(peak) {}

Pose Observation::stepped(const Pose& pose, int axis, float steps) {
  if (axis == kAngle) return pose.turned(steps * kAngleStep);
  const float factor = std::exp(steps * kSideStep);
  return axis == kWidth ? pose.scaled(factor, 1) : pose.scaled(1, factor);
}

void Observation::probe(const Frame& frame, const TaperedWindow& window) {
  const int level = View::level_for(frame, window, peak_.pose);
  blurred_ = View(frame, window, peak_.pose, 0, frame.level_for(std::ldexp(kBlur, level)));
  for (int axis = 0; axis < kAxes; ++axis) {
    for (int side = 0; side < 2; ++side)
      probes_[axis][side] = View(frame, window, stepped(peak_.pose, axis, 2.F * side - 1), 0, level);
  }
}

void Observation::measure(const CorrelationFilter& filter, float boldness) {
  const float middle = filter.score(centre_);
  const auto offset = [&](Axis axis) {
    return boldness * summit(filter.score(probes_[axis][0]), middle, filter.score(probes_[axis][1]));
  };
  const float width = offset(kWidth), height = offset(kHeight);
  const float size = kSizeGain * (width + height) / 2, shape = kShapeGain * (width - height) / 2;
  offsets_ = {size + shape, size - shape, kAngleGain * offset(kAngle)};
}

Pose Observation::pose() const {
  Pose pose = peak_.pose;
  for (int axis = 0; axis < kAxes; ++axis) pose = stepped(pose, axis, offsets_[axis]);
  return pose;
}

std::vector<Example> Observation::examples(const Response& response) const {
  std::vector<Example> examples, near;
  for (int dy = -response.reach; dy <= response.reach; ++dy) {
    for (int dx = -response.reach; dx <= response.reach; ++dx) {
      const float squared = (dx - peak_.dx) * (dx - peak_.dx) + (dy - peak_.dy) * (dy - peak_.dy);
      if (squared < kNearSquared) {
        near.push_back({&surroundings_, dx, dy, std::exp(-kShiftFalloff * squared)});
      } else if (response.at(dx, dy) > 0) {
        examples.push_back({&surroundings_, dx, dy, 0});
      }
    }
  }
  const size_t hard = std::min(examples.size(), kHardExamples);
  std::partial_sort(
      examples.begin(), examples.begin() + hard, examples.end(),
      [&](const Example& a, const Example& b) { return response.at(a.dx, a.dy) > response.at(b.dx, b.dy); });
  examples.resize(hard);
  examples.insert(examples.end(), near.begin(), near.end());
  for (int axis = 0; axis < kAxes; ++axis) {
    for (int side = 0; side < 2; ++side) {
      // The squared distance from the target, less that of the centre, whose label is 1.
      const float squared = 1 - 2 * (2.F * side - 1) * offsets_[axis];
      examples.push_back({&probes_[axis][side], 0, 0, std::exp(-kProbeFalloff * squared)});
    }
  }
  examples.push_back({&blurred_, 0, 0, kBlurredLabel});
  examples.push_back({&centre_, 0, 0, 1});
  return examples;
}

}  // namespace fernery::track
