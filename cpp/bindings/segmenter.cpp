#include "fernery/tasks/segmenter.hpp"

#include "convert.hpp"
#include "tasks/segment/cascade.hpp"
#include "tasks/segment/channel_scales.hpp"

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

py::array channel_scalings(const Archive& archive, const ImageView& image) {
  const segment::ChannelScales scales(archive);
  const std::vector<Scaling> scalings =
      without_gil([&] { return scales.after(scales.range().scaling(image)); });
  return Array<float>({scales.channels(), 2}, &scalings[0].gain);
}

}  // namespace

FERNERY_BIND(segmenter) {
  module.attr("MAX_STAGES") = segment::kMaxStages;
  module.def("channel_scalings", &channel_scalings);
  py::class_<Segmenter>(module, "Segmenter")
      .def(py::init<const Archive&>(), ReleaseGil())
      .def_property_readonly("channels", &Segmenter::channels)
      .def_property_readonly("step", &Segmenter::step)
      .def_property_readonly("stages", &Segmenter::stages)
      .def_property_readonly("has_prior", &Segmenter::has_prior)
      .def("predict", &predict, "image"_a, "execution"_a, "tile"_a = 0)
      .def("predict_proba", &predict_proba, "image"_a, "execution"_a, "tile"_a = 0);
}
