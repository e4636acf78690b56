#include "tasks/classify/zooms.hpp"

#include <array>
#include <cmath>

#include "fernery/learn/softmax.hpp"

namespace fernery {

Span<const RelativeWindow> zoom_windows() {
  static const std::array<RelativeWindow, 3> windows = {
      RelativeWindow(), {Box::around(0.5F, 0.5F, 0.68F, 0.68F)}, {Box::around(0.5F, 0.5F, 0.5F, 0.5F)}};
  return windows;
}

std::vector<float> blend_zooms(std::vector<float> scores) {
  // A smaller window holds fewer descriptors, which lowers all its scores; the power of its side makes up for
  // that.
  constexpr float kSharpness = 2, kSidePower = -0.25F;
  // Each closer view is one more chance for a wrong class, so the whole image has a head start, in
  // deviations.
  constexpr float kHeadStart = 1.3F;
  const Span<const RelativeWindow> windows = zoom_windows();
  require(!scores.empty() && scores.size() % windows.size() == 0, "each zoom needs a row of scores");
  const size_t classes = scores.size() / windows.size();
  std::vector<float> tops(windows.size(), -HUGE_VALF);
  for (size_t zoom = 0; zoom < windows.size(); ++zoom) {
    const float gain = std::pow(windows[zoom].box.width(), kSidePower);
    for (size_t i = zoom * classes; i < (zoom + 1) * classes; ++i)
      tops[zoom] = std::max(tops[zoom], scores[i] *= gain);
  }
  tops[0] += kHeadStart;
  return softmax_mean(scores, tops, kSharpness);
}

}  // namespace fernery
