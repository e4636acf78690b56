// A linear filter on a window's cells that scores 1 on the target and at most 0 on background.
//
// It learns by passive-aggressive steps (Crammer et al., 2006): from examples (x, y), the new weights
// minimise
//   |w - w_old|² + rate × Σ (w·x - y)²,
// where x has unit length and background below 0 costs nothing. What the examples do not contradict is kept,
// so earlier looks fade only as far as they must. It is solved by coordinate descent on the dual.
#pragma once

#include "tasks/track/view.hpp"

namespace fernery::track {

/// One of a view's blocks, and the score that it should get.
struct Example {
  const View* view;
  int dx, dy;
  float label;
};

/// A view's scores, by shift.
struct Response {
  int reach;
  std::vector<float> scores;

  float at(int dx, int dy) const { return scores[(dy + reach) * (2 * reach + 1) + dx + reach]; }
};

class CorrelationFilter {
 public:
  /// The window must outlive the filter.
  explicit CorrelationFilter(const TaperedWindow& window)
      : window_(&window), weights_(window.taper.size() * kCellValues, 0) {}

  float score(const View& view, int dx = 0, int dy = 0) const;
  Response respond(const View& view) const;
  void learn(const std::vector<Example>& examples, float rate);
  /// Moves the weights a share of the way to another filter's.
  void blend(const CorrelationFilter& other, float share) {
    for (size_t i = 0; i < weights_.size(); ++i) weights_[i] += share * (other.weights_[i] - weights_[i]);
  }

 private:
  const TaperedWindow* window_;
  Buffer<float> weights_;
};

}  // namespace fernery::track
