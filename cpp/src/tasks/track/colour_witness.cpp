#include "tasks/track/colour_witness.hpp"

#include <array>

namespace fernery::track {
namespace {

constexpr float kUsualRate = 0.03F;
// A target is plain below the first spread of its brightness, and has texture above the second.
constexpr float kPlainSpread = 0.03F, kTexturedSpread = 0.06F;
// Less than this share of the usual contrast counts against a place. It is the second for a plain target.
constexpr float kNeutralShare = 0.5F, kPlainNeutralShare = 0.65F;
// The weight of a contrast above the neutral one, of one below it, and what a plain target adds to the
// latter.
constexpr float kFor = 0.5F, kAgainst = 0.5F, kPlainAgainst = 2;
// What texture at a place takes off, for a plain target.
constexpr float kTextureAgainst = 0.6F;
// Colour counts in full from this usual contrast, and is not searched for below half of it.
constexpr float kTellingContrast = 0.4F;
// In a search the target is this many samples a side. Closer ones than the second, in pixels, would be slow.
constexpr int kSide = 6;
constexpr float kLeastSpacing = 3;
constexpr size_t kProposals = 4;

// The mean deviation of the brightness in a box's middle, as a share of that brightness.
float spread_of(const Frame& frame, const Pose& pose) {
  constexpr int kSamples = 8, kCount = kSamples * kSamples;
  // The noise of a dark target is not texture.
  constexpr float kInterior = 0.7F, kDarkness = 0.3F;
  Plane<float> grey(kSamples, kSamples);
  frame.sample(pose.scaled(kInterior, kInterior), frame.level_for(pose.size() / kSamples), grey);
  float mean = 0, spread = 0;
  for (int i = 0; i < kCount; ++i) mean += grey.at(i % kSamples, i / kSamples) / (255 * kCount);
  for (int i = 0; i < kCount; ++i)
    spread += std::abs(grey.at(i % kSamples, i / kSamples) / 255 - mean) / kCount;
  return spread / (mean + kDarkness);
}

// Means over rectangles of a plane, which may reach past its edge.
class BoxMeans {
 public:
  explicit BoxMeans(const Plane<float>& plane) : sums_(plane.width() + 1, plane.height() + 1, 0) {
    for (int y = 0; y < plane.height(); ++y) {
      double row = 0;
      for (int x = 0; x < plane.width(); ++x)
        sums_.at(x + 1, y + 1) = sums_.at(x + 1, y) + (row += plane.at(x, y));
    }
  }

  float operator()(int x, int y, int width, int height) const {
    const int left = std::max(0, x), right = std::min(sums_.width() - 1, x + width);
    const int top = std::max(0, y), bottom = std::min(sums_.height() - 1, y + height);
    const double sum =
        sums_.at(right, bottom) - sums_.at(left, bottom) - sums_.at(right, top) + sums_.at(left, top);
    return static_cast<float>(sum) / ((right - left) * (bottom - top));
  }

 private:
  Plane<double> sums_;  // of all values above and to the left
};

}  // namespace

ColourWitness::ColourWitness(const ColourFerns& ferns, const Frame& frame, const Pose& target)
    : ferns_(ferns), spread_(spread_of(frame, target)), usual_contrast_(contrast(frame, target)) {}

void ColourWitness::learn(const Frame& frame, const Pose& target) {
  spread_ += kUsualRate * (spread_of(frame, target) - spread_);
  usual_contrast_ += kUsualRate * (contrast(frame, target) - usual_contrast_);
}

float ColourWitness::plainness() const {
  return std::clamp((kTexturedSpread - spread_) / (kTexturedSpread - kPlainSpread), 0.F, 1.F);
}

float ColourWitness::contrast(const Frame& frame, const Pose& pose) const {
  // The box is the middle 16 of 24 samples. The 2 on each side of its edge are left out.
  const BoxMeans mean(ferns_.posteriors(frame.colours(pose.scaled(1.5F, 1.5F), 24, 24)));
  std::array<float, 4> sides = {mean(6, 0, 12, 3), mean(6, 21, 12, 3), mean(0, 6, 3, 12), mean(21, 6, 3, 12)};
  std::sort(sides.begin(), sides.end());
  // A corner of something larger has its colour on two sides, and is much like a plain target.
  const float lean = plainness();
  return mean(6, 6, 12, 12) - ((1 - lean) * (sides[0] + sides[1]) + (1 + lean) * (sides[2] + sides[3])) / 4;
}

float ColourWitness::evidence(const Frame& frame, const Pose& pose) const {
  const float neutral = kNeutralShare + plainness() * (kPlainNeutralShare - kNeutralShare);
  const float excess = std::min(contrast(frame, pose), usual_contrast_) - neutral * usual_contrast_;
  const float weight = excess > 0 ? kFor : kAgainst + kPlainAgainst * plainness();
  // Whatever its mean colour, a patch with texture is not a plain target.
  const float texture =
      plainness() > 0 ? std::clamp((spread_of(frame, pose) - 2 * spread_) / kPlainSpread - 0.5F, 0.F, 1.F)
                      : 0;
  return (weight * excess - kTextureAgainst * plainness() * texture) *
         std::clamp(usual_contrast_ / kTellingContrast, 0.F, 1.F);
}

std::vector<Pose> ColourWitness::search(const Frame& frame, const Box& region, const Pose& shape) const {
  if (usual_contrast_ < kTellingContrast / 2) return {};
  const Box bounds = intersection(region, frame.bounds()), box = shape.box();
  const auto count = [](float length, float side) {
    return std::max(kSide, static_cast<int>(std::lround(length / std::max(kLeastSpacing, side / kSide))));
  };
  const int columns = count(bounds.width(), box.width()), rows = count(bounds.height(), box.height());
  const BoxMeans mean(ferns_.posteriors(frame.colours(Pose::of(bounds), columns, rows)));
  Plane<float> leads(columns - kSide + 1, rows - kSide + 1, 0);
  for (int y = 0; y < leads.height(); ++y) {
    for (int x = 0; x < leads.width(); ++x)
      leads.at(x, y) = mean(x, y, kSide, kSide) - mean(x - 2, y - 2, kSide + 4, kSide + 4);
  }
  std::vector<Pose> places;
  while (places.size() < kProposals) {
    const float* best = std::max_element(leads.row(0), leads.row(leads.height()));
    if (*best < usual_contrast_ / 8) break;
    const auto at = static_cast<int>(best - leads.row(0)), stride = static_cast<int>(leads.stride());
    const int x = at % stride, y = at / stride;
    places.push_back(shape.at(bounds.x0 + (x + kSide / 2.F) * bounds.width() / columns,
                              bounds.y0 + (y + kSide / 2.F) * bounds.height() / rows));
    for (int v = std::max(0, y - kSide + 1); v < std::min(leads.height(), y + kSide); ++v)
      std::fill(leads.row(v) + std::max(0, x - kSide + 1), leads.row(v) + std::min(leads.width(), x + kSide),
                0.F);
  }
  return places;
}

}  // namespace fernery::track
