#include "fernery/features/filter_pyramid.hpp"

#include "core/pixel_kernels.hpp"
#include "features/filter_kernels.hpp"
#include "fernery/core/error.hpp"
#include "fernery/features/channel_reader.hpp"

namespace fernery {
namespace {

constexpr int kCellsInVector = kVectorBytes / sizeof(int16_t);
// The longest read past the last cell: a run of box tests at the widest spacing.
constexpr int kSlack = 8 * kBoxRun + kCellsInVector;
// Past this, more channels add their values but no gradient, so a spectral cube takes half the memory.
constexpr int kMaxChannelGradients = 8;
constexpr int kFilters = static_cast<int>(FilterPlane::count);
constexpr int kRowsInBand = 64;

int added_planes(int channels) {
  return kFilters + std::min(FilterPyramid::value_planes(channels) - 1, kMaxChannelGradients);
}

void for_bands(int height, const Execution& execution, const std::function<void(int, int)>& body) {
  parallel_for(ceil_div(height, kRowsInBand), execution, [&](size_t band, int) {
    const int top = static_cast<int>(band) * kRowsInBand;
    body(top, std::min(height, top + kRowsInBand));
  });
}

void fill_borders(CellPlanes& planes, int first, int end, const Execution& execution) {
  parallel_for(end - first, execution,
               [&](size_t i, int) { planes.fill_border(first + static_cast<int>(i)); });
}

void read_values(const ImageView& image, Span<const Scaling> scalings, CellPlanes& planes,
                 const Execution& execution) {
  const int width = image.width, channels = static_cast<int>(scalings.size());
  const int count = FilterPyramid::value_planes(channels);
  for_bands(image.height, execution, [&](int top, int bottom) {
    ChannelReader reader(image, scalings);
    Plane<float> values(width, count, 0);
    for (int y = top; y < bottom; ++y) {
      reader.read(y, values, count - channels);
      if (channels == 3)
        FERNERY_DISPATCH(split_chromaticity)(values.row(0), values.row(1), values.row(2), width);
      if (count > channels) {
        std::fill_n(values.row(0), values.stride(), 0.F);
        for (int c = 1; c < count; ++c)
          FERNERY_DISPATCH(add_scaled)(values.row(c), 1.F / channels, values.stride(), values.row(0));
      }
      for (int c = 0; c < count; ++c) FERNERY_DISPATCH(store_cells)(values.row(c), width, planes.row(c, y));
    }
  });
  fill_borders(planes, 0, count, execution);
}

// Writes the last `added` planes.
void add_filters(CellPlanes& planes, int added, const Execution& execution) {
  const int first = planes.count() - added, width = planes.width();
  const ptrdiff_t stride = planes.stride();
  for_bands(planes.height(), execution, [&](int top, int bottom) {
    for (int y = top; y < bottom; ++y)
      FERNERY_DISPATCH(blur_cells)(planes.row(0, y), stride, width, planes.row(first, y));
  });
  planes.fill_border(first);
  for_bands(planes.height(), execution, [&](int top, int bottom) {
    for (int y = top; y < bottom; ++y) {
      FERNERY_DISPATCH(filter_cells)
      (planes.row(0, y), planes.row(first, y), stride, planes.offset(1, 0, 0), width);
      for (int c = 0; c < added - kFilters; ++c) {
        FERNERY_DISPATCH(gradient_cells)
        (planes.row(c + 1, y), stride, width, planes.row(first + kFilters + c, y));
      }
    }
  });
  fill_borders(planes, first + 1, planes.count(), execution);
}

}  // namespace

CellPlanes::CellPlanes(int width, int height, int count)
    : width_(width),
      height_(height),
      count_(count),
      stride_(round_up(width, kCellsInVector) + 2 * kBorder),
      plane_size_(stride_ * (height + 2 * kBorder)),
      values_(plane_size_ * count + kSlack) {}

void CellPlanes::fill_border(int plane) {
  for (int y = 0; y < height_; ++y) {
    int16_t* cells = row(plane, y);
    std::fill_n(cells - kBorder, kBorder, int16_t{cells[0]});
    // To the row's end, since a kernel's last vector reads that far.
    std::fill(cells + width_, cells - kBorder + stride_, int16_t{cells[width_ - 1]});
  }
  for (int k = 1; k <= kBorder; ++k) {
    std::copy_n(row(plane, 0) - kBorder, stride_, row(plane, -k) - kBorder);
    std::copy_n(row(plane, height_ - 1) - kBorder, stride_, row(plane, height_ - 1 + k) - kBorder);
  }
}

CellPlanes CellPlanes::halved(int extra, const Execution& execution) const {
  CellPlanes half(ceil_div(width_, 2), ceil_div(height_, 2), count_ + extra);
  const auto halve = FERNERY_DISPATCH(halve_cells);
  parallel_for(count_, execution, [&](size_t item, int) {
    const int plane = static_cast<int>(item);
    for (int y = 0; y < half.height_; ++y) halve(row(plane, 2 * y), stride_, half.width_, half.row(plane, y));
    half.fill_border(plane);
  });
  return half;
}

FilterPyramid::FilterPyramid(const ImageView& image, Span<const Scaling> scalings, int levels,
                             const Execution& execution) {
  image.check();
  require(levels >= 1 && levels <= kMaxLevels, "a pyramid has 1 to ", kMaxLevels, " levels, not ", levels);
  const int channels = static_cast<int>(scalings.size()), added = added_planes(channels);
  require(channels >= 1 && channels <= kMaxImageChannels, "each channel needs a scaling");
  read_values(image, scalings, levels_.emplace_back(image.width, image.height, planes(channels, 0)),
              execution);
  for (int level = 0; level < levels; ++level) {
    if (level > 0) levels_.push_back(levels_.back().halved(added, execution));
    add_filters(levels_.back(), added, execution);
  }
}

int FilterPyramid::planes(int channels, int level) {
  return value_planes(channels) + (level + 1) * added_planes(channels);
}

}  // namespace fernery
