// One-against-all SVMs on the pyramid kernel: score_c(x) = Σ_i a_ic exp(-χ²(x, x_i) / β) + b_c.
#pragma once

#include "fernery/core/archive.hpp"
#include "fernery/learn/chi_squared.hpp"

namespace fernery {

class PaperSvm {
 public:
  /// Reads "support" (x_i), "coefficients" (a), "intercepts" (b) and "beta". The weights are the distance's.
  PaperSvm(const Archive& archive, Span<const float> weights);

  int classes() const { return static_cast<int>(intercepts_.size()); }
  /// descriptors × classes scores.
  std::vector<float> scores(Span<const uint8_t> descriptors) const;

 private:
  Archive archive_;
  HistogramSet<uint8_t> support_;
  Span<const float> intercepts_, coefficients_;
  float beta_;
};

}  // namespace fernery
