#include "fernery/tasks/segmenter.hpp"

#include "convert_volumes.hpp"
#include "tasks/segment/cascade.hpp"

using namespace fernery;
using namespace fernery::bindings;

namespace {

py::array predict(const Segmenter& self, const ImageView& image, const Execution& execution, int tile) {
  py::array_t<uint8_t> labels({image.height, image.width});
  uint8_t* out = labels.mutable_data();
  without_gil([&] { self.predict(image, out, execution, tile); });
  return std::move(labels);
}

py::array predict_proba(const Segmenter& self, const ImageView& image, const Execution& execution, int tile) {
  py::array_t<float> probabilities({image.height, image.width, self.classes()});
  float* out = probabilities.mutable_data();
  without_gil([&] { self.predict_proba(image, out, execution, tile); });
  return std::move(probabilities);
}

py::array uncertainty(const Segmenter& self, const ImageView& image, const Execution& execution, int tile) {
  py::array_t<float> values({image.height, image.width});
  float* out = values.mutable_data();
  without_gil([&] { self.uncertainty(image, out, execution, tile); });
  return std::move(values);
}

// (labels, probabilities, uncertainty), each None unless it is wanted
py::tuple predict_slab(const Segmenter& self, Volume volume, const std::array<int, 2>& ends,
                       const std::vector<std::array<float, 2>>& scalings, const std::array<bool, 3>& wanted,
                       const Execution& execution, int tile) {
  for (const auto& [gain, offset] : scalings) volume.scalings.push_back({gain, offset});
  py::tuple arrays = py::make_tuple(py::none(), py::none(), py::none());
  const auto make = [&](int place, auto*& data, std::vector<int> shape) {
    if (!wanted[place]) return;
    shape.insert(shape.begin(), {ends[1] - ends[0], volume.height, volume.width});
    py::array_t<std::decay_t<decltype(*data)>> array(shape);
    data = array.mutable_data();
    arrays[place] = array;
  };
  Segmenter::Maps maps;
  make(0, maps.labels, {});
  make(1, maps.probabilities, {self.classes()});
  make(2, maps.uncertainty, {});
  without_gil([&] { self.predict(volume, {ends[0], ends[1]}, maps, execution, tile); });
  return arrays;
}

std::vector<std::array<float, 2>> meter(const Segmenter& self, const Volume& volume,
                                        const Execution& execution) {
  std::vector<std::array<float, 2>> rows;
  for (const auto [gain, offset] : without_gil([&] { return self.meter(volume, execution); }))
    rows.push_back({gain, offset});
  return rows;
}

}  // namespace

FERNERY_BIND(segmenter) {
  module.attr("MAX_STAGES") = segment::kMaxStages;
  module.attr("MAX_CLASS_WEIGHT") = Segmenter::kMaxClassWeight;
  py::class_<Segmenter>(module, "Segmenter")
      .def(py::init<const Archive&>(), ReleaseGil())
      .def_property_readonly("channels", &Segmenter::channels)
      .def_property_readonly("step", &Segmenter::step)
      .def_property_readonly("stages", &Segmenter::stages)
      .def_property_readonly("has_prior", &Segmenter::has_prior)
      .def_property_readonly("gap", &Segmenter::gap)
      .def("meter", &meter)
      .def("predict_slab", &predict_slab, "volume"_a, "ends"_a, "scalings"_a, "wanted"_a, "execution"_a,
           "tile"_a = 0)
      .def("with_class_weights",
           [](const Segmenter& self, const Array<float>& weights) {
             return self.with_class_weights(span_of(weights));
           })
      .def("uncertainty", &uncertainty, "image"_a, "execution"_a, "tile"_a = 0)
      .def("predict", &predict, "image"_a, "execution"_a, "tile"_a = 0)
      .def("predict_proba", &predict_proba, "image"_a, "execution"_a, "tile"_a = 0);
}
