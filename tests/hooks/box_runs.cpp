// Box tests along a row, on planes that the test gives.
#include "convert.hpp"
#include "fernery/features/box_tests.hpp"

namespace fernery {
namespace {

// `cells` is planes × height × width, and stands for every level. Each row of `fields` is a BoxTest.
auto respond(const bindings::Array<int16_t>& cells, const bindings::Array<int16_t>& fields, int x, int y,
             int step_log2, int count) {
  const auto extent = [&](int axis) { return static_cast<int>(cells.shape(axis)); };
  CellPlanes planes(extent(2), extent(1), extent(0));
  for (int plane = 0; plane < planes.count(); ++plane) {
    for (int row = 0; row < planes.height(); ++row)
      std::copy_n(cells.data(plane, row, 0), planes.width(), planes.row(plane, row));
    planes.fill_border(plane);
  }
  BoxRuns runs;
  Plane<uint8_t> bytes(kBoxRun, static_cast<int>(fields.shape(0)), 0);
  for (int number = 0; number < bytes.height(); ++number) {
    BoxTest test;
    std::memcpy(&test, fields.data(number, 0), sizeof test);
    runs.add(test, planes, planes);
  }
  runs.respond(x, y, step_log2, count, bytes.row(0));
  return bindings::to_array(bytes);
}

}  // namespace

FERNERY_BIND(box_runs) { module.def("respond", &respond); }

}  // namespace fernery
