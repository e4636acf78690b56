#include "tasks/classify/paper/svm.hpp"

#include <cmath>

#include "core/pixel_kernels.hpp"

namespace fernery {

constexpr float kLargestCoefficient = 1e9F;

PaperSvm::PaperSvm(const Archive& archive, Span<const float> weights)
    : archive_(archive),
      support_(archive_.get<uint8_t>("support", {Archive::kAny, static_cast<int64_t>(weights.size())}),
               weights),
      intercepts_(
          archive_.get_within("intercepts", {Archive::kAny}, -kLargestCoefficient, kLargestCoefficient)),
      coefficients_(archive_.get_within("coefficients", {static_cast<int64_t>(support_.size()), classes()},
                                        -kLargestCoefficient, kLargestCoefficient)),
      beta_(archive_.scalar("beta", 1e-9F, 1e9F)) {}

std::vector<float> PaperSvm::scores(Span<const uint8_t> descriptors) const {
  const size_t count = descriptors.size() / support_.length(), vectors = support_.size(), width = classes();
  std::vector<float> distances(count * vectors), scores;
  support_.distances(descriptors, distances.data());
  const auto add = FERNERY_DISPATCH(add_scaled);
  for (size_t k = 0; k < count; ++k) {
    scores.insert(scores.end(), intercepts_.begin(), intercepts_.end());
    for (size_t i = 0; i < vectors; ++i)
      add(&coefficients_[i * width], std::exp(-distances[k * vectors + i] / beta_), width,
          &scores[k * width]);
  }
  return scores;
}

}  // namespace fernery
