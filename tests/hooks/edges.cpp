#include "convert.hpp"
#include "features/edge_cells.hpp"
#include "fernery/core/resample.hpp"

using namespace fernery;
using namespace fernery::bindings;

FERNERY_BIND(edges) {
  module.def("cells_and_streaks", [](const ImageView& image) {
    const Planes cells = edge_cells(to_planes(image)[0], {2});
    py::list planes;
    for (const Plane<float>& plane : cells) planes.append(to_array(plane));
    return py::make_tuple(planes,
                          to_array(streaks(cells), {kStreakPlanes, cells[0].height(), cells[0].width()}));
  });
}
