// The module `_hooks`: the float filters, and a submodule for each of the other files here.
#include "convert.hpp"
#include "fernery/core/resample.hpp"
#include "fernery/core/simd.hpp"
#include "fernery/features/colour.hpp"

using namespace fernery;
using namespace fernery::bindings;

PYBIND11_MODULE(_hooks, module) {
  module.def("set_simd_level", &set_simd_level);
  module.def("smooth", [](const ImageView& image, float sigma) {
    return to_array(without_gil([&] { return smooth(to_grey(to_planes(image)), sigma); }));
  });
  module.def("luv", [](const ImageView& image) {
    Planes planes = to_planes(image);
    without_gil([&] { rgb_to_luv(planes); });
    py::list arrays;
    for (const Plane<float>& plane : planes) arrays.append(to_array(plane));
    return arrays;
  });
  for (const Submodule* part = Submodule::first; part != nullptr; part = part->next) {
    py::module_ submodule = module.def_submodule(part->name);
    part->bind(submodule);
  }
}
