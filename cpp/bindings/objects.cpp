#include "convert_volumes.hpp"
#include "fernery/tasks/object_segmenter.hpp"
#include "tasks/objects/depths.hpp"
#include "tasks/objects/hills.hpp"
#include "tasks/objects/splitter.hpp"
#include "tasks/objects/zones.hpp"

using namespace fernery;
using namespace fernery::bindings;
using namespace fernery::objects;

namespace {

using Spacing = std::array<double, 3>;  // z, y and x, as the arrays' axes are

static_assert(sizeof(Relief) == 3);

Voxels voxels_of(const py::array& array, const Spacing& spacing, bool is_relief = false) {
  require(is_relief ? array.ndim() == 4 && array.shape(3) == 3 : array.ndim() == 3,
          "the array must be Z×Y×X, and a relief Z×Y×X×3");
  const auto extent = [&](int axis) {
    require(array.shape(axis) <= kMaxImageSide, "a side may have ", kMaxImageSide, " pixels at most");
    return static_cast<int>(array.shape(axis));
  };
  return Voxels({extent(2), extent(1), extent(0), {spacing[2], spacing[1], spacing[0]}});
}

template <class T>
py::array_t<T> array_for(const Voxels& voxels) {
  return py::array_t<T>({voxels.depth, voxels.height, voxels.width});
}

py::array predict(const ObjectSegmenter& self, const ImageView& image, const Execution& execution, int tile) {
  py::array_t<int32_t> numbers({image.height, image.width});
  int32_t* out = numbers.mutable_data();
  without_gil([&] { self.predict(image, out, execution, tile); });
  return std::move(numbers);
}

py::array array_of(ObjectMap map) {
  return to_array(std::move(map.numbers), {map.grid.depth, map.grid.height, map.grid.width});
}

py::array predict_volume(const ObjectSegmenter& self, const Volume& volume, const Execution& execution) {
  return array_of(without_gil([&] { return self.predict(volume, execution); }));
}

// (the map, its top, the slab's first slice and end, the objects that began earlier)
py::tuple next_part(ObjectStream& self, const Volume& volume, int slices, const Execution& execution) {
  ObjectStream::Part part = without_gil([&] { return self.next(volume, slices, execution); });
  return py::make_tuple(array_of(std::move(part.map)), part.top, part.slab.first, part.slab.end,
                        part.earlier);
}

py::dict measure(const Array<int32_t>& map, const Spacing& spacing, const std::vector<ImageView>& slices) {
  const Voxels voxels = voxels_of(map, spacing);
  const auto objects = without_gil([&] { return measure_objects(map.data(), voxels, slices); });
  const auto rows = static_cast<py::ssize_t>(objects.size());
  const auto column = [&](auto member) {
    py::array_t<std::decay_t<decltype(objects[0].*member)>> values(rows);
    std::transform(objects.begin(), objects.end(), values.mutable_data(), std::mem_fn(member));
    return values;
  };
  const auto table = [&](auto member, py::ssize_t width) {
    std::vector<typename std::decay_t<decltype(objects[0].*member)>::value_type> values;
    for (const auto& object : objects)
      values.insert(values.end(), (object.*member).begin(), (object.*member).end());
    return to_array(std::move(values), {rows, width});
  };
  using M = ObjectMeasures;
  const int channels = slices.empty() ? 0 : slices[0].channels;
  return py::dict("number"_a = column(&M::number), "centre"_a = table(&M::centre, 3),
                  "low"_a = table(&M::low, 3), "high"_a = table(&M::high, 3), "size"_a = column(&M::size),
                  "boundary"_a = column(&M::boundary), "axes"_a = table(&M::axes, 3),
                  "angle"_a = column(&M::angle), "touches_edge"_a = column(&M::touches_edge),
                  "means"_a = table(&M::means, channels), "totals"_a = table(&M::totals, channels));
}

py::list outlines(const Array<int32_t>& map) {
  require(map.ndim() == 2, "a map must be H×W");
  const int width = static_cast<int>(map.shape(1)), height = static_cast<int>(map.shape(0));
  py::list found;
  for (const ObjectOutline& outline :
       without_gil([&] { return outline_objects(map.data(), width, height); })) {
    const py::array_t<int32_t> corners({outline.corners.size(), size_t{2}}, outline.corners[0].data());
    found.append(py::make_tuple(outline.number, outline.is_hole, corners));
  }
  return found;
}

py::array parts(const Array<int32_t>& values) {
  const Voxels voxels = voxels_of(values, {1, 1, 1});
  auto numbers = array_for<int32_t>(voxels);
  int32_t* out = numbers.mutable_data();
  without_gil([&] {
    std::transform(values.data(), values.data() + voxels.size(), out,
                   [](int32_t v) { return std::max(0, v); });
    number_parts(out, voxels, {});
  });
  return std::move(numbers);
}

py::array depths(const Array<int32_t>& map, const Spacing& spacing) {
  const Voxels voxels = voxels_of(map, spacing);
  auto found = array_for<float>(voxels);
  float* out = found.mutable_data();
  without_gil([&] { measure_depths(map.data(), voxels, out, {1}); });
  return std::move(found);
}

py::array relief(const segment::Scene& scene, const segment::Lattice& lattice, const Archive& zones) {
  scene.check(lattice);
  const IntBox all = scene.bounds();
  py::array_t<uint8_t> drawn({1, all.height(), all.width(), 3});
  auto* out = reinterpret_cast<Relief*>(drawn.mutable_data());
  without_gil([&] { Zones(zones).draw({lattice, scene.guide(0), all, all}, out, all.width(), {1}); });
  return std::move(drawn);
}

py::tuple candidates(const Array<uint8_t>& bytes, const Spacing& spacing, int least_rise, int64_t largest) {
  const Voxels voxels = voxels_of(bytes, spacing, true);
  const auto* relief = reinterpret_cast<const Relief*>(bytes.data());
  auto hills = array_for<int32_t>(voxels);
  int32_t* out = hills.mutable_data();
  const Candidates found = without_gil([&] {
    return Candidates(relief, out, number_hills(relief, voxels, least_rise, out, {1}), voxels, largest, {1});
  });
  std::vector<int32_t> centres;
  for (const Place& centre : found.centres()) centres.insert(centres.end(), centre.rbegin(), centre.rend());
  const auto rows = static_cast<py::ssize_t>(found.size());
  return py::make_tuple(hills, py::array_t<int32_t>(rows, found.parents().data()),
                        to_array(found.traits(0, found.size()), {rows, Candidates::kTraits}),
                        to_array(std::move(centres), {rows, 3}));
}

py::array split(const Array<uint8_t>& bytes, const Spacing& spacing, const Archive& splitter) {
  const Voxels voxels = voxels_of(bytes, spacing, true);
  const auto* relief = reinterpret_cast<const Relief*>(bytes.data());
  auto numbers = array_for<int32_t>(voxels);
  int32_t* out = numbers.mutable_data();
  without_gil([&] { Splitter(splitter).split(relief, voxels, out, {1}); });
  return std::move(numbers);
}

}  // namespace

FERNERY_BIND(objects) {
  py::class_<ObjectSegmenter>(module, "ObjectSegmenter")
      .def(py::init<const Archive&>(), ReleaseGil())
      .def_property_readonly("channels", &ObjectSegmenter::channels)
      .def_property_readonly("step", &ObjectSegmenter::step)
      .def_property_readonly("stages", &ObjectSegmenter::stages)
      .def_property_readonly("min_size", &ObjectSegmenter::min_size)
      .def_property_readonly("gap", &ObjectSegmenter::gap)
      .def("predict_volume", &predict_volume)
      .def("predict", &predict, "image"_a, "execution"_a, "tile"_a = 0);
  py::class_<ObjectStream>(module, "ObjectStream").def(py::init<ObjectSegmenter>()).def("next", &next_part);
  module.def("measure", &measure);
  module.def("outlines", &outlines);
  module.def("parts", &parts);
  module.def("depths", &depths);
  module.def("relief", &relief);
  module.def("candidates", &candidates);
  module.def("choose", [](const Array<int32_t>& parents, const Array<float>& gains) {
    return to_array(choose_candidates(span_of(parents), span_of(gains)));
  });
  module.def("split", &split);
}
