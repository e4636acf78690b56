// Tests on one or two boxes near a pixel, read from a pyramid of pooled planes.
#pragma once

#include <array>

#include "fernery/features/filter_pyramid.hpp"

namespace fernery {

/// Points along a row whose tests are answered together.
constexpr int kBoxRun = 64;

struct Pixel {
  int32_t x, y;
};

/// Scattered pixels as places between the cells of one level.
struct BoxPlaces {
  BoxPlaces(const CellPlanes& planes, int level, Span<const Pixel> pixels);

  size_t count;
  std::vector<int32_t> cells;         ///< the offset of the upper left of four
  std::vector<int16_t> upper, lower;  ///< the weights of each pair of them
};

/// response = first box + sign × second box. Both are of one level, and whole cells away from the pixel. They
/// are interpolated between the cells' centres, so a response does not depend on where the cells' edges fall.
struct BoxTest {
  /// The farthest that a box may be, in cells.
  static constexpr int kReach = 4;
  /// Likewise in slices, where the pixel is in a volume.
  static constexpr int kSliceReach = 8;

  struct Cell {
    int16_t plane, dx, dy;
  };
  int16_t pyramid;  ///< which one, for a caller that has several
  int16_t level;
  Cell first, second;
  int16_t sign;                 ///< -1, 0 or 1
  int16_t low, shift;           ///< see byte()
  int16_t first_dz, second_dz;  ///< slices from the pixel to each box

  /// The response as the learner sees it.
  uint8_t byte(int response) const { return std::clamp((response - low) >> shift, 0, 255); }
  /// Whether the test can be run on a level with so many planes.
  bool fits(int planes) const;
  /// Sets low and shift so that the bytes span these responses, outliers aside, and writes their bytes.
  void calibrate(Span<const int16_t> responses, uint8_t* bytes);

  /// Each box has the planes of its own slice, which must be of one size.
  void respond(const CellPlanes& of_first, const CellPlanes& of_second, const BoxPlaces& places,
               int16_t* responses) const;
};

constexpr int kBoxTestFields = sizeof(BoxTest) / sizeof(int16_t);

/// Tests that are tied to their planes, to be answered together along rows. The planes must outlive it.
class BoxRuns {
 public:
  struct Test {
    const int16_t *first, *second;  ///< its boxes, as seen from the first cell
    int16_t sign, low, shift;
    int32_t number;  ///< in the order of adding
  };

  void add(const BoxTest& test, const CellPlanes& of_first, const CellPlanes& of_second);
  /// Each test's bytes at `count` pixels from (x, y) rightwards, 2^step_log2 apart with step_log2 at most 3,
  /// in room for kBoxRun. They are interpolated once cut to bytes, so they may be one away from
  /// BoxTest::byte() of BoxTest::respond().
  void respond(int x, int y, int step_log2, int count, uint8_t* bytes) const;

 private:
  struct Level {
    ptrdiff_t stride = 0;
    std::vector<Test> tests;
  };
  std::array<Level, FilterPyramid::kMaxLevels> levels_;
  int32_t size_ = 0;
};

}  // namespace fernery
