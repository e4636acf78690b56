#include "tasks/track/correlation_filter.hpp"

namespace fernery::track {

float CorrelationFilter::score(const View& view, int dx, int dy) const {
  float sum = 0;
  FERNERY_DISPATCH(correlate_cells)(view.block(dx, dy), weights_.data(), 1, &sum);
  return sum * view.gain(dx, dy);
}

Response CorrelationFilter::respond(const View& view) const {
  const int reach = view.reach(), side = 2 * reach + 1;
  Response response{reach, std::vector<float>(static_cast<size_t>(side) * side)};
  float* row = response.scores.data();
  for (int dy = -reach; dy <= reach; ++dy, row += side) {
    FERNERY_DISPATCH(correlate_cells)(view.block(-reach, dy), weights_.data(), side, row);
    for (int dx = -reach; dx <= reach; ++dx) row[dx + reach] *= view.gain(dx, dy);
  }
  return response;
}

void CorrelationFilter::learn(const std::vector<Example>& examples, float rate) {
  constexpr int kPasses = 2;
  const float slack = 1 / rate;
  std::vector<float> duals(examples.size());
  for (int pass = 0; pass < kPasses; ++pass) {
    for (size_t i = 0; i < examples.size(); ++i) {
      const auto& [view, dx, dy, label] = examples[i];
      float step = (label - score(*view, dx, dy) - slack * duals[i]) / (1 + slack);
      if (label <= 0) step = std::min(step, -duals[i]);
      if (step == 0) continue;
      duals[i] += step;
      FERNERY_DISPATCH(add_cells)(view->block(dx, dy), window_->emphasis.data(), step * view->gain(dx, dy),
                                  weights_.data());
    }
  }
}

}  // namespace fernery::track
