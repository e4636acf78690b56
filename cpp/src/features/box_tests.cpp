#include "fernery/features/box_tests.hpp"

#include "features/filter_kernels.hpp"

namespace fernery {
namespace {

constexpr int kMaxShift = 8;

// A pixel's centre along one axis: the last cell whose centre is not past it, and the distance from that.
struct Place {
  int cell, past;

  Place(int pixel, int level) {
    const int halves = 2 * pixel + 1 + (1 << level);  // from the centre of cell -1
    cell = (halves >> (level + 1)) - 1;
    past = (halves & ((2 << level) - 1)) * (kWholeCell >> (level + 1));
  }
};

const int16_t* box_of(const CellPlanes& planes, const BoxTest::Cell& cell) {
  return planes.row(cell.plane, cell.dy) + cell.dx;
}

}  // namespace

BoxPlaces::BoxPlaces(const CellPlanes& planes, int level, Span<const Pixel> pixels)
    : count(pixels.size()),
      cells(round_up(count, kVectorBytes)),
      upper(2 * cells.size()),
      lower(upper.size()) {
  for (size_t i = 0; i < count; ++i) {
    const Place x(pixels[i].x, level), y(pixels[i].y, level);
    cells[i] = static_cast<int32_t>(planes.offset(0, x.cell, y.cell));
    for (int side = 0; side < 2; ++side) {
      const int weight = side == 0 ? kWholeCell - x.past : x.past;
      upper[2 * i + side] = static_cast<int16_t>(weight * (kWholeCell - y.past));
      lower[2 * i + side] = static_cast<int16_t>(weight * y.past);
    }
  }
}

bool BoxTest::fits(int planes) const {
  const auto inside = [&](const Cell& cell) {
    return cell.plane >= 0 && cell.plane < planes && std::abs(cell.dx) <= kReach &&
           std::abs(cell.dy) <= kReach;
  };
  return inside(first) && inside(second) && std::abs(sign) <= 1 && shift >= 0 && shift <= kMaxShift &&
         std::abs(first_dz) <= kSliceReach && std::abs(second_dz) <= kSliceReach;
}

void BoxTest::calibrate(Span<const int16_t> responses, uint8_t* bytes) {
  // The extremes of a thinned sample, widened a little: a rare class beyond them is still told by its side.
  constexpr size_t kSample = 512;
  int least = responses[0], most = least;
  for (size_t i = 0; i < responses.size(); i += responses.size() / kSample + 1) {
    least = std::min<int>(least, responses[i]);
    most = std::max<int>(most, responses[i]);
  }
  for (shift = 0; (most - least) >> shift > 240 && shift < kMaxShift;) ++shift;
  low = static_cast<int16_t>(std::max((least + most) / 2 - (128 << shift), INT16_MIN));
  FERNERY_DISPATCH(response_bytes)(responses.data(), responses.size(), *this, bytes);
}

void BoxTest::respond(const CellPlanes& of_first, const CellPlanes& of_second, const BoxPlaces& places,
                      int16_t* responses) const {
  FERNERY_DISPATCH(respond_places)
  (box_of(of_first, first), box_of(of_second, second), sign, level == 0 ? 0 : of_first.stride(), places,
   responses);
}

void BoxRuns::add(const BoxTest& test, const CellPlanes& of_first, const CellPlanes& of_second) {
  Level& level = levels_.at(test.level);
  if (level.tests.empty()) level.stride = of_first.stride();
  require(of_first.stride() == level.stride && of_second.stride() == level.stride,
          "the planes of a level differ in size");
  const int16_t *first = box_of(of_first, test.first),
                *second = test.sign == 0 ? first : box_of(of_second, test.second);
  level.tests.push_back({first, second, test.sign, test.low, test.shift, size_++});
}

void BoxRuns::respond(int x, int y, int step_log2, int count, uint8_t* bytes) const {
  for (int level = 0; level < FilterPyramid::kMaxLevels; ++level) {
    const auto& [stride, tests] = levels_[level];
    if (tests.empty()) continue;
    const Place across(x, level), down(y, level);
    const BoxRun run = {down.cell * stride + across.cell, stride, across.past, down.past, count};
    FERNERY_DISPATCH(respond_run)(run, tests, step_log2 - level, bytes);
  }
}

}  // namespace fernery
