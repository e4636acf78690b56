// A view turns the reference, zooms it, and squashes it vertically by 1 / cos(tilt). No second turn is
// needed, as patches are turned upright anyway.
#include "tasks/planar/views.hpp"

#include "core/grey_kernels.hpp"
#include "fernery/features/patches.hpp"

namespace fernery::planar {
namespace {

constexpr float kLeastZoom = 0.25F, kMostZoom = 2;
// Small views are the cheapest to draw and steep ones the hardest to recognise, so both come more often.
constexpr float kZoomSkew = 1.8F, kTiltSkew = 0.7F;
constexpr float kBlurredShare = 0.3F, kMostNoise = 5;
constexpr int kMargin = 6;
constexpr int kNoiseValues = 8192;

// Point `index` of a sequence that fills the unit cube evenly (Roberts, 2018).
std::array<float, 3> spread_evenly(uint64_t seed, size_t index) {
  Random random(seed);
  std::array<float, 3> point = {};
  double step = 1;
  for (float& value : point) {
    step /= 1.2207440846057596;
    value = static_cast<float>(std::fmod(random.uniform() + step * static_cast<double>(index), 1.0));
  }
  return point;
}

// Narrows [first, last) to the x for which start + slope × x is a position on an axis of this many pixels.
void clip(float start, float slope, int pixels, float& first, float& last) {
  if (std::abs(slope) < 1e-6F) slope = 1e-6F;
  const float a = (-0.5F - start) / slope, b = (pixels - 0.5F - start) / slope;
  first = std::max(first, std::min(a, b));
  last = std::min(last, std::max(a, b));
}

}  // namespace

ViewRenderer::ViewRenderer(Span<const Grey> halvings, float max_tilt)
    : halvings_(halvings), max_squash_(1 / std::cos(max_tilt * kPi / 180)), noise_(2 * kNoiseValues) {
  Random random(0);
  for (float& value : noise_) value = random.normal();
}

void ViewRenderer::render(uint64_t seed, size_t index) {
  const auto [size, turn, tilt] = spread_evenly(seed, index);
  const float squash = std::pow(max_squash_, std::pow(tilt, kTiltSkew));
  float zoom = kLeastZoom * std::pow(kMostZoom / kLeastZoom, std::pow(size, kZoomSkew));
  // Levels of a view that are finer than the reference show no landmark, so they are not drawn.
  zoom /= ScaleSpace::spacing(std::max(0, ScaleSpace::level_of(zoom / std::sqrt(squash))));
  const float cos = zoom * std::cos(2 * kPi * turn), sin = zoom * std::sin(2 * kPi * turn);
  Random random(seed, index + 1);
  draw({cos, -sin, sin / squash, cos / squash}, static_cast<int>(std::ceil(0.45F * squash)), random);
  if (random.uniform() < kBlurredShare) {
    std::swap(image_, sharp_);
    smooth(sharp_, 1 + static_cast<int>(random.below(2)), image_);
  }
}

void ViewRenderer::draw(const Linear& view, int rows_a_pixel, Random& random) {
  const float across = halvings_[0].width(), down = halvings_[0].height();
  const int width = static_cast<int>(std::abs(view.xx) * across + std::abs(view.xy) * down) + 2 * kMargin;
  const int height = static_cast<int>(std::abs(view.yx) * across + std::abs(view.yy) * down) + 2 * kMargin;
  const Linear back = view.inverse();
  to_reference_ = Homography::affine(back, {width / 2.F + random.uniform(), height / 2.F + random.uniform()},
                                     {across / 2, down / 2});

  const int octave = std::clamp(static_cast<int>(std::log2(1.3F * std::hypot(back.xx, back.yx))), 0,
                                static_cast<int>(halvings_.size()) - 1);
  const Grey& source = halvings_[octave];
  const Linear step = back * (1 / ScaleSpace::spacing(2 * octave));
  const float gain = random.uniform(0.6F, 1) / rows_a_pixel,
              offset = random.uniform(0, 255 * (1 - gain * rows_a_pixel));
  const float noise = random.uniform(0, kMostNoise);
  image_.resize(width, height);
  image_.fill(static_cast<uint8_t>(random.below(256)));
  Buffer<float> samples(static_cast<size_t>(width) * rows_a_pixel);
  Buffer<uint8_t> bytes(width);
  for (int y = 0; y < height; ++y) {
    const Point left = to_reference_({0, static_cast<float>(y)});
    const Point start = to_level(left, 2 * octave);
    float first = 0, last = width;
    clip(start.x, step.xx, source.width(), first, last);
    clip(start.y, step.yx, source.height(), first, last);
    if (last - first < 1) continue;
    // Squashing would alias, so each pixel is the mean of several rows of samples.
    const int x0 = static_cast<int>(first), count = std::min(static_cast<int>(last) - x0, kNoiseValues);
    const float part = 1.F / rows_a_pixel;
    const Point corner = start + step({static_cast<float>(x0), (part - 1) / 2});
    sample_patch(source, {corner.x, corner.y, step.xx, step.xy * part, step.yx, step.yy * part}, count,
                 rows_a_pixel, samples.data());
    float* __restrict sums = samples.data();
    for (int row = 1; row < rows_a_pixel; ++row) {
      for (int x = 0; x < count; ++x) sums[x] += sums[row * count + x];
    }
    const float* __restrict grain = &noise_[random.below(kNoiseValues)];
    for (int x = 0; x < count; ++x) sums[x] += noise / gain * grain[x];
    FERNERY_DISPATCH(scale_to_bytes)(sums, count, {gain, offset}, bytes.data());
    std::copy_n(bytes.data(), count, image_.row(y) + x0);
  }
}

}  // namespace fernery::planar
