#include "fernery/core/byte_matrix.hpp"
#include "tasks/inspect/kernels.hpp"
#include "tasks/inspect/measure.hpp"

namespace fernery::inspection {
namespace {

// A block's distance is the length of scales × (whitening · (block - kSmallZero)) + offsets.
class TileGaussians : public Measure {
 public:
  TileGaussians(const Archive& archive, int columns, int rows)
      : archive_(archive),
        columns_(columns),
        rows_(rows),
        side_(archive.scalar<int32_t>("tile", 1, 1 << 12)) {
    const int64_t down = ceil_div(rows, side_), across = ceil_div(columns, side_);
    const Span<const int8_t> weights =
        archive.get<int8_t>("whitening", {down, across, kBlockLength, kBlockLength});
    scales_ = archive_.get_within<float>("scales", {down, across, kBlockLength}, 0, 1e3F);
    offsets_ = archive_.get_within<float>("offsets", {down, across, kBlockLength}, -1e9F, 1e9F);
    for (int64_t tile = 0; tile < down * across; ++tile)
      whitenings_.emplace_back(&weights[tile * kBlockLength * kBlockLength], kBlockLength, kBlockLength,
                               kBlockLength);
  }

  Plane<float> distances(const uint8_t* blocks, const Execution& execution) const override {
    Plane<float> map(columns_, rows_, 0);
    const int across = ceil_div(columns_, side_);
    parallel_for(ceil_div(rows_, side_), execution, [&](size_t band, int) {
      Buffer<int32_t> products(side_ * kBlockLength);
      const int top = static_cast<int>(band) * side_;
      for (int x = 0; x < columns_; x += side_) {
        const size_t tile = band * across + x / side_;
        const int count = std::min(side_, columns_ - x);
        for (int y = top; y < std::min(rows_, top + side_); ++y) {
          whitenings_[tile].multiply(blocks + (ptrdiff_t{y} * columns_ + x) * kBlockLength, count,
                                     kBlockLength, kSmallZero, products.data());
          FERNERY_DISPATCH(whitened_lengths)(products.data(), count, &scales_[tile * kBlockLength],
                                             &offsets_[tile * kBlockLength], &map.at(x, y));
        }
      }
    });
    return map;
  }

 private:
  Archive archive_;
  int columns_, rows_, side_;
  std::vector<ByteMatrix> whitenings_;
  Span<const float> scales_, offsets_;
};

}  // namespace

std::unique_ptr<Measure> read_tile_gaussians(const Archive& archive, int columns, int rows) {
  return std::make_unique<TileGaussians>(archive, columns, rows);
}

}  // namespace fernery::inspection
