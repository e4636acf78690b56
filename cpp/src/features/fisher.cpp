#include "fernery/features/fisher.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "features/fisher_kernels.hpp"

namespace fernery {

FisherEncoder::FisherEncoder(const Archive& archive) : projection_(archive) {
  const Span<const float> means = archive.get_within<float>("means", {Archive::kAny, dimensions()}, 0, 127);
  const auto count = static_cast<int64_t>(means.size() / dimensions());
  require_intact(count >= 1 && count <= kMaxWords, "a vocabulary has ", count, " words");
  const Span<const float> deviations =
      archive.get_within<float>("deviations", {count, dimensions()}, 0.1F, 1e3F);
  std::vector<uint8_t> centres(means.size());
  gains_.resize(means.size());
  offsets_.resize(means.size());
  for (size_t i = 0; i < means.size(); ++i) {
    centres[i] = static_cast<uint8_t>(std::nearbyint(means[i]));
    gains_[i] = 1 / deviations[i];
    offsets_[i] = -means[i] * gains_[i];
  }
  codebook_ = Codebook(centres, dimensions());
}

WordLists FisherEncoder::assign(const LocalDescriptors& descriptors, float aspect) const {
  require(descriptors.length == projection_.inputs(), "the descriptors have ", descriptors.length,
          " values, not ", projection_.inputs());
  const size_t count = descriptors.size(), length = dimensions();
  const Buffer<uint8_t> points = projection_.apply(descriptors.bytes.data(), count);
  Buffer<uint16_t> nearest(count);
  codebook_.nearest(points.data(), count, dimensions(), nearest.data());

  WordLists lists = {std::vector<uint32_t>(words() + 1), Buffer<uint8_t>(points.size()), Buffer<float>(count),
                     Buffer<float>(count), aspect};
  for (const uint16_t word : nearest) ++lists.starts[word + 1];
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  for (Buffer<float>* values : {&lists.cosines, &lists.sines, &lists.hands})
    values->resize(descriptors.frames.size());
  std::vector<uint32_t> next = lists.starts;
  for (size_t i = 0; i < count; ++i) {
    const size_t place = next[nearest[i]]++;
    std::memcpy(&lists.points[place * length], &points[i * length], length);
    lists.x[place] = descriptors.x[i];
    lists.y[place] = descriptors.y[i];
    if (descriptors.frames.empty()) continue;
    lists.cosines[place] = descriptors.frames[i].cosine;
    lists.sines[place] = descriptors.frames[i].sine;
    lists.hands[place] = descriptors.frames[i].hand;
  }
  return lists;
}

float FisherEncoder::pool(const WordLists& lists, const RelativeWindow& window, Pooling pooling,
                          uint8_t* bytes) const {
  require(pooling.cells >= 1 && pooling.cells <= Pooling::kMaxCells, "cells must be from 1 to ",
          Pooling::kMaxCells, ", not ", pooling.cells);
  require(!window.box.empty() && std::isfinite(window.box.area() + window.angle), "a window is empty");
  const int64_t squares = FERNERY_DISPATCH(pool_fisher)(
      lists, window, pooling, {dimensions(), gains_.data(), offsets_.data()}, bytes);
  return squares > 0 ? static_cast<float>(1 / std::sqrt(static_cast<double>(squares))) : 0;
}

}  // namespace fernery
