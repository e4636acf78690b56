#include <cmath>
#include <numeric>

#include "fernery/core/byte_matrix.hpp"
#include "tasks/inspect/kernels.hpp"
#include "tasks/inspect/measure.hpp"

namespace fernery::inspection {
namespace {

constexpr int kMostExamples = 1 << 12;

int32_t squared_length(const uint8_t* block) {
  std::array<uint8_t, kBlockLength> zero;
  zero.fill(kSmallZero);
  return squared_distance(block, zero.data());
}

class NearestExamples : public Measure {
 public:
  NearestExamples(const Archive& archive, int columns, int rows) : columns_(columns), rows_(rows) {
    const Span<const uint8_t> blocks =
        archive.get_within<uint8_t>("examples", {Archive::kAny, rows, columns, kBlockLength}, 0, 127);
    const int64_t count = archive.array("examples").shape[0], places = int64_t{rows} * columns;
    require_intact(count > 0 && count <= kMostExamples, "examples has the wrong shape");
    count_ = static_cast<int>(count);
    neighbours_ = archive.scalar<int32_t>("neighbours", 1, count_);
    squares_ = Plane<int32_t>(count_, static_cast<int>(places), 0);
    places_.resize(places);
    for (int place = 0; place < places; ++place) {
      const uint8_t* first = &blocks[place * kBlockLength];
      places_[place].assign(reinterpret_cast<const int8_t*>(first), count_, kBlockLength,
                            places * kBlockLength, kSmallZero);
      for (int i = 0; i < count_; ++i)
        squares_.at(i, place) = squared_length(first + i * places * kBlockLength);
    }
  }

  Plane<float> distances(const uint8_t* blocks, const Execution&) const override {
    const Plane<int32_t> least = search(blocks);
    Plane<float> apart(count_, least.height());
    std::vector<float> totals(count_, 0);
    for (int place = 0; place < least.height(); ++place) {
      const int32_t own = squared_length(blocks + place * kBlockLength), *rest = least.row(place);
      float* row = apart.row(place);
      for (size_t i = 0; i < totals.size(); ++i)
        totals[i] += row[i] = std::sqrt(static_cast<float>(own + rest[i]));
    }
    std::vector<int> order(count_);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return totals[a] < totals[b]; });
    Plane<float> map(columns_, rows_, 0);
    for (int place = 0; place < least.height(); ++place) {
      float nearest = INFINITY;
      for (int k = 0; k < neighbours_; ++k) nearest = std::min(nearest, apart.at(order[k], place));
      map.at(place % columns_, place / columns_) = nearest;
    }
    return map;
  }

 private:
  // For each place and example, the least squared distance less the square of the place's own block.
  Plane<int32_t> search(const uint8_t* blocks) const {
    const int padded = places_[0].padded_rows();
    Plane<int32_t> least(count_, rows_ * columns_, INT32_MAX);
    Buffer<int32_t> products(3 * padded);
    for (int place = 0; place < least.height(); ++place) {
      const int x = place % columns_, y = place / columns_;
      const int left = std::max(0, x - 1), count = std::min(columns_, x + 2) - left;
      for (int row = std::max(0, y - 1); row < std::min(rows_, y + 2); ++row) {
        const int first = row * columns_ + left;
        places_[place].multiply(blocks + first * kBlockLength, count, kBlockLength, kSmallZero,
                                products.data());
        for (int k = 0; k < count; ++k)
          FERNERY_DISPATCH(keep_nearer)(&products[k * padded], squares_.row(place), padded,
                                        least.row(first + k));
      }
    }
    return least;
  }

  int columns_, rows_, count_, neighbours_;
  std::vector<ByteMatrix> places_;  // a row an example
  Plane<int32_t> squares_;          // of the examples' blocks, a row a place
};

}  // namespace

std::unique_ptr<Measure> read_nearest_examples(const Archive& archive, int columns, int rows) {
  return std::make_unique<NearestExamples>(archive, columns, rows);
}

}  // namespace fernery::inspection
