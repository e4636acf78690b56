// Row operations behind the filter pyramid and its box tests. Each works in whole vectors, so it may write up
// to 31 values past `width`, and each pointer is into padded planes whose rows are `stride` apart.
#pragma once

#include "core/dispatch.hpp"
#include "fernery/features/box_tests.hpp"

namespace fernery {

/// Places between cells are counted in these parts, which is exact at every level.
constexpr int kWholeCell = 64;

/// `count` points along a row. The first lies so far across and down from the cell at `offset`.
struct BoxRun {
  ptrdiff_t offset, stride;
  int across, down, count;
};

/// Rounds values on the 0-255 scale to fixed point.
FERNERY_KERNEL(void store_cells(const float* values, int width, int16_t* cells));
/// Overwrites red, green and blue with brightness and two chromaticities.
FERNERY_KERNEL(void split_chromaticity(float* red, float* green, float* blue, int width));
/// One row of the half-size plane, from the upper of the two rows that it covers.
FERNERY_KERNEL(void halve_cells(const int16_t* cells, ptrdiff_t stride, int width, int16_t* halved));
FERNERY_KERNEL(void blur_cells(const int16_t* cells, ptrdiff_t stride, int width, int16_t* blurred));
/// Given the row of FilterPlane::blurred, writes the same row of each later FilterPlane, `plane_size` apart.
FERNERY_KERNEL(void filter_cells(const int16_t* cells, int16_t* blurred, ptrdiff_t stride,
                                 ptrdiff_t plane_size, int width));
FERNERY_KERNEL(void gradient_cells(const int16_t* cells, ptrdiff_t stride, int width, int16_t* roots));
/// BoxTest::byte of exactly `count` responses.
FERNERY_KERNEL(void response_bytes(const int16_t* responses, size_t count, BoxTest test, uint8_t* bytes));
/// Each test's bytes, from bytes + its number × kBoxRun. Points are 2^spacing cells apart, so a negative
/// spacing has several in a cell.
FERNERY_KERNEL(void respond_run(const BoxRun& run, Span<const BoxRuns::Test> tests, int spacing,
                                uint8_t* bytes));
/// Exactly `places.count` responses. A stride of 0 says that no place lies between two rows.
FERNERY_KERNEL(void respond_places(const int16_t* first, const int16_t* second, int sign, ptrdiff_t stride,
                                   const BoxPlaces& places, int16_t* responses));

}  // namespace fernery
