#include "learn/conv_net.hpp"

#include "learn/conv_kernels.hpp"

namespace fernery {
namespace {

constexpr int kMaxSide = 64, kMaxChannels = 64, kMaxLayers = 16, kMaxFilters = 8192;
constexpr int64_t kMaxLayerValues = 1 << 18;
constexpr float kLargest = 1e6F;

std::vector<int32_t> multiples(size_t count, size_t step) {
  std::vector<int32_t> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<int32_t>(i * step);
  return values;
}

}  // namespace

ConvNet::ConvNet(const Archive& archive) {
  const auto means = archive.get_within<float>("means", {Archive::kAny}, 0, 255);
  const auto gains = archive.get_within<float>("gains", {static_cast<int64_t>(means.size())}, 0, kLargest);
  const auto rows = archive.get_within<int32_t>("layers", {Archive::kAny, 4}, 0, kMaxFilters);
  const auto weights = archive.get_within<float>("weights", {Archive::kAny}, -kLargest, kLargest);
  require_intact(
      !means.empty() && means.size() <= kMaxChannels && !rows.empty() && rows.size() / 4 <= kMaxLayers,
      "a network has too few or too many channels or layers");
  means_.assign(means.begin(), means.end());
  gains_.assign(gains.begin(), gains.end());

  int side = archive.scalar<int32_t>("side", 1, kMaxSide), channels = static_cast<int>(means.size());
  size_t used = 0;
  for (size_t row = 0; row < rows.size(); row += 4) {
    const int reach = rows[row], stride = rows[row + 1], padding = rows[row + 2], filters = rows[row + 3];
    const int64_t padded = side + 2 * padding;
    require_intact(padding < reach && reach <= padded && stride >= 1 && filters >= 1 &&
                       filters % kConvRun == 0 && padded * padded * channels <= kMaxLayerValues,
                   "a network's layer does not fit its input");
    const int next = static_cast<int>(padded - reach) / stride + 1;
    Layer& layer = layers_.emplace_back();
    layer.side = side;
    layer.channels = channels;
    layer.padding = padding;
    layer.filters = filters;
    layer.positions = next * next;
    layer.first_weight = used;
    for (int y = 0; y < reach; ++y) {
      for (int k = 0; k < reach * channels; ++k) layer.taps.push_back(layer.offset(0, 0, y) + k);
    }
    used += (layer.taps.size() + 1) * filters;
    require_intact(used <= std::min<size_t>(weights.size(), INT32_MAX), "a network lacks weights");
    for (int i = 0; i < kBatch * layer.positions; ++i)
      layer.patches.push_back(layer.offset(i / layer.positions, i % next * stride, i / next % next * stride));
    layer.weight_rows = multiples(layer.taps.size(), filters);
    layer.transposed_rows = multiples(filters, layer.taps.size());
    layer.filter_numbers = multiples(filters, 1);
    side = next;
    channels = filters;
  }
  require_intact(side == 1 && used == weights.size(), "a network does not end in a dense layer");
  weights_.resize(used);
  transposed_.resize(used);
  set_weights(weights);

  layers_.back().places = multiples(kBatch, outputs());
  for (size_t l = 1; l < layers_.size(); ++l) {
    const Layer& next = layers_[l];
    for (int i = 0; i < kBatch * layers_[l - 1].positions; ++i) {
      layers_[l - 1].places.push_back(next.offset(i / layers_[l - 1].positions, i % next.side + next.padding,
                                                  i / next.side % next.side + next.padding));
    }
  }
}

void ConvNet::allocate(std::vector<Buffer<float>>& buffers) const {
  if (!buffers.empty()) return;
  for (const Layer& layer : layers_) buffers.emplace_back(size_t{kBatch} * layer.size(), 0);
  buffers.emplace_back(size_t{kBatch} * outputs(), 0);
}

const float* ConvNet::forward(const uint8_t* patches, int count, Pass& pass) const {
  require(count >= 1 && count <= kBatch, "a pass takes 1 to ", kBatch, " patches, not ", count);
  allocate(pass.values);
  pass.count = count;
  const Layer& input = layers_[0];
  for (int row = 0; row < count * input.side; ++row) {
    float* to =
        &pass.values[0][input.offset(row / input.side, input.padding, row % input.side + input.padding)];
    for (int c = 0; c < input.channels; ++c) {
      const float mean = means_[c], gain = gains_[c];
      for (int i = c; i < input.side * input.channels; i += input.channels)
        to[i] = (patches[i] - mean) * gain;
    }
    patches += static_cast<ptrdiff_t>(input.side) * input.channels;
  }
  for (size_t l = 0; l < layers_.size(); ++l) {
    const Layer& layer = layers_[l];
    const float *weights = &weights_[layer.first_weight],
                *biases = weights + layer.taps.size() * layer.filters;
    const Scattered<float> out = {pass.values[l + 1].data(), layer.first(layer.places, count),
                                  layer.filter_numbers};
    FERNERY_DISPATCH(fill_rows)(biases, out);
    FERNERY_DISPATCH(add_scattered_product)(
        {pass.values[l].data(), layer.first(layer.patches, count), layer.taps}, weights,
        layer.weight_rows.data(), out);
    if (l + 1 < layers_.size())
      FERNERY_DISPATCH(clear_where_inactive)(out.values, size_t{1} * count * layers_[l + 1].size(),
                                             out.values);
  }
  return pass.values.back().data();
}

void ConvNet::backward(const float* slopes, Pass& pass, float* gradient) const {
  require(pass.count > 0, "a forward pass must come first");
  allocate(pass.slopes);
  std::copy_n(slopes, pass.count * outputs(), pass.slopes.back().data());
  for (size_t l = layers_.size(); l-- > 0;) {
    const Layer& layer = layers_[l];
    const size_t taps = layer.taps.size();
    const Span<const int32_t> patches = layer.first(layer.patches, pass.count);
    const Scattered<const float> above = {pass.slopes[l + 1].data(), layer.first(layer.places, pass.count),
                                          layer.filter_numbers};
    float* own = gradient + layer.first_weight;
    FERNERY_DISPATCH(add_scattered_product)({pass.values[l].data(), layer.taps, patches}, above.values,
                                            layer.places.data(),
                                            {own, layer.weight_rows, layer.filter_numbers});
    FERNERY_DISPATCH(add_rows)(above, own + taps * layer.filters);
    if (l == 0) break;

    const size_t size = size_t{1} * pass.count * layer.size();
    float* below = pass.slopes[l].data();
    std::fill_n(below, size, 0.F);
    FERNERY_DISPATCH(add_scattered_product)(above, &transposed_[layer.first_weight],
                                            layer.transposed_rows.data(), {below, patches, layer.taps});
    FERNERY_DISPATCH(clear_where_inactive)(pass.values[l].data(), size, below);
  }
}

void ConvNet::set_weights(Span<const float> weights) {
  require(weights.size() == weights_.size(), "the network has ", weights_.size(), " weights");
  std::copy(weights.begin(), weights.end(), weights_.begin());
  for (const Layer& layer : layers_) {
    float* to = &transposed_[layer.first_weight];
    for (int filter = 0; filter < layer.filters; ++filter) {
      for (const int32_t row : layer.weight_rows) *to++ = weights[layer.first_weight + row + filter];
    }
  }
}

}  // namespace fernery
