#include "tasks/track/colour_ferns.hpp"

#include "tasks/track/kernels.hpp"

namespace fernery::track {
namespace {

constexpr int kTable = kColourFerns * kColourCodes;
// Samples along each side of the region that is counted. Rows of this many have no padding.
constexpr int kSamples = 48;
// The surroundings reach this many times the target's size past each side.
constexpr float kSurroundings = 0.6F;
// A colour that is rarer than this share of the samples tends to the posterior of one never seen.
constexpr float kRare = 0.001F, kUnseen = 0.3F;

}  // namespace

ColourFerns::ColourFerns(const Frame& frame, const Pose& target)
    : in_target_(kTable, 0), in_surroundings_(kTable, 0), posteriors_(kTable) {
  learn(frame, target, 1);
}

void ColourFerns::learn(const Frame& frame, const Pose& target, float rate) {
  const float margin = 2 * kSurroundings * target.size();
  // The limit keeps some samples inside a very thin box.
  const float wider = 1 + std::min(margin / target.width, 7.F),
              taller = 1 + std::min(margin / target.height, 7.F);
  const ColourPatch patch = frame.colours(target.scaled(wider, taller), kSamples, kSamples);
  constexpr int kCount = kSamples * kSamples;
  std::vector<int32_t> codes(size_t{kColourFerns} * kCount);
  FERNERY_DISPATCH(colour_codes)(patch.rows(), kCount, codes.data());

  // The middle of a box is the likeliest to be the target. Its corners count for neither side.
  std::vector<float> weights(kCount);
  float inside = 0, outside = 0;
  for (int i = 0; i < kCount; ++i) {
    const int column = i % kSamples, row = i / kSamples;
    const float u = ((2 * column + 1.F) / kSamples - 1) * wider;
    const float v = ((2 * row + 1.F) / kSamples - 1) * taller;
    if (std::max(std::abs(u), std::abs(v)) > 1) {
      weights[i] = -1;
      ++outside;
    } else {
      inside += weights[i] = std::max(0.F, 1 - u * u - v * v);
    }
  }
  // Without a floor, counts would decay to denormal numbers, which are slow.
  for (Buffer<float>* counts : {&in_target_, &in_surroundings_}) {
    for (float& count : *counts) count = std::max((1 - rate) * count, 1e-12F);
  }
  for (int i = 0; i < kCount; ++i) {
    if (weights[i] == 0) continue;
    float* counts = weights[i] > 0 ? in_target_.data() : in_surroundings_.data();
    const float share = weights[i] > 0 ? rate * weights[i] / inside : rate / outside;
    for (int fern = 0; fern < kColourFerns; ++fern) counts[codes[fern * kCount + i]] += share;
  }
  for (int i = 0; i < kTable; ++i)
    posteriors_[i] = (in_target_[i] + kRare * kUnseen) / (in_target_[i] + in_surroundings_[i] + kRare);
}

Plane<float> ColourFerns::posteriors(const ColourPatch& patch) const {
  Plane<float> result(patch.brightness.width(), patch.brightness.height());
  FERNERY_DISPATCH(colour_posteriors)(patch.rows(), static_cast<int>(result.stride()) * result.height(),
                                      posteriors_.data(), result.row(0));
  return result;
}

}  // namespace fernery::track
