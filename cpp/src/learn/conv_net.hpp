// A small convolutional network on square patches of bytes, with its gradient.
//
// A layer correlates its zero-padded input with its filters at some stride, and adds a bias. All but the last
// then keep the positive part. A layer whose filters are as large as its input is a dense one, as the last
// must be. Values lie as rows × columns × channels, and no patch is ever copied: tables of offsets let one
// matrix product read them in place.
#pragma once

#include "fernery/core/archive.hpp"

namespace fernery {

class ConvNet {
 public:
  /// Patches that a pass takes at once.
  static constexpr int kBatch = 8;

  /// Each layer's input for one batch, and then the outputs.
  struct Pass {
    std::vector<Buffer<float>> values, slopes;
    int count = 0;
  };

  /// Reads "side"; "means" and "gains", which standardise each channel; "layers", a row of (filter side,
  /// stride, padding, filters) each; and "weights". A layer's are (side × side × channels + 1) × filters, the
  /// last row being its biases.
  explicit ConvNet(const Archive& archive);

  int side() const { return layers_[0].side; }
  int channels() const { return layers_[0].channels; }
  size_t patch_size() const { return static_cast<size_t>(side()) * side() * channels(); }
  int outputs() const { return layers_.back().filters; }
  size_t weight_count() const { return weights_.size(); }
  void set_weights(Span<const float> weights);

  /// The count × outputs() values for up to kBatch patches. They last until the pass is used again.
  const float* forward(const uint8_t* patches, int count, Pass& pass) const;
  /// Adds to `gradient` the slope of a loss in each weight, from its slopes in that pass's outputs.
  void backward(const float* slopes, Pass& pass, float* gradient) const;

 private:
  struct Layer {
    int side, channels, padding, filters, positions;
    size_t first_weight;
    std::vector<int32_t> patches,
        taps;                     // in its input: where each position starts, and each weight from there
    std::vector<int32_t> places;  // of each position, in its output
    std::vector<int32_t> weight_rows, transposed_rows, filter_numbers;

    int padded() const { return side + 2 * padding; }
    int size() const { return padded() * padded() * channels; }
    int offset(int patch, int x, int y) const { return patch * size() + (y * padded() + x) * channels; }
    Span<const int32_t> first(const std::vector<int32_t>& table, int count) const {
      return {table.data(), static_cast<size_t>(count) * positions};
    }
  };

  void allocate(std::vector<Buffer<float>>& buffers) const;

  std::vector<Layer> layers_;
  std::vector<float> means_, gains_;
  Buffer<float> weights_, transposed_;
};

}  // namespace fernery
