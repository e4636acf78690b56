#include "fernery/tasks/segmenter.hpp"

#include "convert.hpp"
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
      .def("with_class_weights",
           [](const Segmenter& self, const Array<float>& weights) {
             return self.with_class_weights(span_of(weights));
           })
      .def("uncertainty", &uncertainty, "image"_a, "execution"_a, "tile"_a = 0)
      .def("predict", &predict, "image"_a, "execution"_a, "tile"_a = 0)
      .def("predict_proba", &predict_proba, "image"_a, "execution"_a, "tile"_a = 0);
}
