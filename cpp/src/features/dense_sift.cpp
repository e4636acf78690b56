// A triangle of half-width b, sampled every g pixels where g divides b, equals a triangle of half-width g
// sampled there followed by one of half-width b / g on those samples. So each pixel is visited once, whatever
// the bin size.
#include "fernery/features/dense_sift.hpp"

#include <array>
#include <cmath>

#include "core/pixel_kernels.hpp"
#include "features/sift_kernels.hpp"
#include "fernery/core/resample.hpp"

namespace fernery {
namespace {

constexpr double kTurn = 6.283185307179586;

// For each direction, the share of a gradient that each orientation gets, by the radians between them.
template <class Share>
Buffer<float> tabulate_shares(const Share& share) {
  Buffer<float> table(kDirections * kCellValues);
  for (int direction = 0; direction < kDirections; ++direction) {
    const double along = 4.0 * direction / kDirections, x = along <= 2 ? 1 - along : along - 3;
    const double angle = std::atan2((along <= 2 ? 1 : -1) * (1 - std::abs(x)), x);
    for (int k = 0; k < kCellValues; ++k) {
      table[direction * kCellValues + k] =
          static_cast<float>(share(std::remainder(angle - kTurn * k / kCellValues, kTurn)));
    }
  }
  return table;
}

const float* nearest_two_shares() {
  static const Buffer<float> shares =
      tabulate_shares([](double apart) { return std::max(0., 1 - std::abs(apart) * kCellValues / kTurn); });
  return shares.data();
}

// Eight samples hold three harmonics whole, so these can be shifted by any angle with no error.
const float* steerable_shares() {
  static const Buffer<float> shares = tabulate_shares([](double apart) {
    return (1 + 2 * (std::cos(apart) + std::cos(2 * apart) + std::cos(3 * apart))) / kCellValues;
  });
  return shares.data();
}

// The weights of a triangle that is zero `half_width` samples from its peak; they sum to `total`.
std::vector<float> triangle(int half_width, float total) {
  std::vector<float> weights;
  for (int k = 1 - half_width; k < half_width; ++k)
    weights.push_back(total * (half_width - std::abs(k)) / (half_width * half_width));
  return weights;
}

// Gives rows of orientation histograms every `spacing` pixels, from `margin` pixels above and left of the
// image.
class HistogramRows {
 public:
  HistogramRows(const Plane<float>& plane, int spacing, int margin, int count, const float* shares)
      : plane_(plane),
        shares_(shares),
        spacing_(spacing),
        pad_(margin + spacing),
        count_(count),
        length_(round_up<size_t>(count * kCellValues, kVectorBytes / sizeof(float))),
        y_(-pad_),
        magnitudes_(plane.width() + 2 * pad_ + kVectorBytes),
        directions_(magnitudes_.size()),
        pooled_((2 * spacing - 1) * length_, 0),
        weights_(triangle(spacing, 1.F / spacing)) {
    for (int k = 0; k < 2 * spacing - 1; ++k) rows_.push_back(&pooled_[k * length_]);
    ++y_;
    advance(spacing - 1);
  }

  size_t length() const { return length_; }

  void next(float* histograms, size_t length) {
    advance(spacing_);
    FERNERY_DISPATCH(blend_rows)({rows_.data(), rows_.size()}, weights_.data(), length, histograms);
  }

 private:
  void advance(int pixel_rows) {
    std::rotate(rows_.begin(), rows_.begin() + pixel_rows, rows_.end());
    for (auto row = rows_.end() - pixel_rows; row != rows_.end(); ++row, ++y_) {
      FERNERY_DISPATCH(gradient_row)(plane_, std::clamp(y_, 0, plane_.height() - 1), &magnitudes_[pad_],
                                     &directions_[pad_]);
      repeat_ends(magnitudes_);
      repeat_ends(directions_);
      FERNERY_DISPATCH(pool_gradient_row)(magnitudes_.data(), directions_.data(), shares_, spacing_, count_,
                                          *row);
    }
  }

  template <class T>
  void repeat_ends(Buffer<T>& row) const {
    std::fill_n(row.data(), pad_, T{row[pad_]});
    std::fill_n(&row[pad_ + plane_.width()], pad_, T{row[pad_ + plane_.width() - 1]});
  }

  const Plane<float>& plane_;
  const float* shares_;
  const int spacing_, pad_, count_;
  const size_t length_;
  int y_;
  Buffer<float> magnitudes_;
  Buffer<int32_t> directions_;
  Buffer<float> pooled_;
  std::vector<float> weights_;
  std::vector<float*> rows_;  // the latest pixel rows, pooled across, oldest first
};

std::array<float, kLocalLength> gaussian_cell_weights(int bin_size) {
  std::array<float, kCellsAcross> means = {};
  for (int cell = 0; cell < kCellsAcross; ++cell) {
    for (int x = 1 - bin_size; x < bin_size; ++x) {
      const float z = (static_cast<float>(x) / bin_size + cell - 1.5F) / 1.5F;
      means[cell] += std::exp(-0.5F * z * z) / (2 * bin_size - 1);
    }
  }
  std::array<float, kLocalLength> weights = {};
  for (int i = 0; i < kLocalLength; ++i) {
    weights[i] = means[i / kCellValues % kCellsAcross] * means[i / kCellValues / kCellsAcross];
  }
  return weights;
}

}  // namespace

CellGrid orientation_cells(const Plane<float>& plane, DenseGrid grid, bool steerable) {
  CellGrid cells(grid, plane.width(), plane.height(), steerable);
  if (cells.rows == 0) return cells;
  const int spacing = grid.spacing(), reach = grid.bin_size / spacing - 1;
  HistogramRows source(plane, spacing, reach * spacing, cells.columns + 2 * reach,
                       steerable ? steerable_shares() : nearest_two_shares());
  if (reach == 0) {
    for (int y = 0; y < cells.rows; ++y) source.next(cells.row(y), cells.stride);
    return cells;
  }

  const std::vector<float> weights = triangle(reach + 1, 1);
  const size_t taps = weights.size(), length = source.length();
  Buffer<float> recent(taps * length), column_sums(length + kVectorBytes, 0);
  std::vector<const float*> rows(taps), shifts(taps);
  for (size_t k = 0; k < taps; ++k) shifts[k] = &column_sums[k * kCellValues];
  for (size_t k = 0; k + 1 < taps; ++k) source.next(&recent[k * length], length);
  for (int y = 0; y < cells.rows; ++y) {
    source.next(&recent[(y + taps - 1) % taps * length], length);
    for (size_t k = 0; k < taps; ++k) rows[k] = &recent[(y + k) % taps * length];
    FERNERY_DISPATCH(blend_rows)(rows, weights.data(), length, column_sums.data());
    FERNERY_DISPATCH(blend_rows)(shifts, weights.data(), cells.stride, cells.row(y));
  }
  return cells;
}

void dense_sift(const Plane<float>& plane, DenseGrid grid, float* descriptors, ptrdiff_t stride) {
  grid.check();
  const CellGrid cells = orientation_cells(smooth(plane, grid.bin_size / 6.F), grid);
  FERNERY_DISPATCH(assemble_sift)(cells, gaussian_cell_weights(grid.bin_size).data(), descriptors, stride);
}

DenseSift dense_sift(const Planes& channels, int step, Span<const int> bin_sizes) {
  const int width = channels.at(0).width(), height = channels[0].height();
  DenseSift found;
  std::vector<size_t> firsts;
  for (const int bin_size : bin_sizes) {
    const DenseGrid grid = {step, bin_size};
    grid.check();
    const int across = grid.count(width), down = grid.count(height);
    size_t at = found.centres.size();
    firsts.push_back(at / 2);
    found.centres.resize(at + size_t{2} * across * down);
    for (int y = 0; y < down; ++y) {
      for (int x = 0; x < across; ++x) {
        found.centres[at++] = grid.centre(x);
        found.centres[at++] = grid.centre(y);
      }
    }
  }
  const size_t stride = channels.size() * kLocalLength;
  found.descriptors.resize(found.centres.size() / 2 * stride + stride);
  for (size_t i = 0; i < bin_sizes.size(); ++i) {
    for (size_t c = 0; c < channels.size(); ++c) {
      dense_sift(channels[c], {step, bin_sizes[i]}, &found.descriptors[firsts[i] * stride + c * kLocalLength],
                 stride);
    }
  }
  found.descriptors.resize(found.descriptors.size() - stride);
  return found;
}

}  // namespace fernery
