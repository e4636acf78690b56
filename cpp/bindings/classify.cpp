#include "fernery/tasks/classify.hpp"

#include "descriptions.hpp"
#include "tasks/classify/regions.hpp"
#include "tasks/classify/zooms.hpp"

namespace fernery::bindings {
namespace {

py::tuple assess(const Classifier& self, const ImageView& image) {
  Assessment answer = without_gil([&] { return self.assess(image); });
  return py::make_tuple(to_array(std::move(answer.probabilities)), answer.familiarity, answer.box);
}

py::array counts(const ImageDescriber& describer, const ImageView& image, const PixelRange& range) {
  return to_array(without_gil([&] { return integral_counts(describer.words(image, range.scaling(image))); }));
}

py::tuple pyramids(const Array<uint16_t>& integral, const std::vector<size_t>& numbers) {
  std::vector<LatticeWindow> windows;
  for (const size_t number : numbers) {
    require(number < search_windows().size(), "there is no window ", number);
    windows.push_back(search_windows()[number]);
  }
  return to_arrays(without_gil([&] { return count_pyramids(span_of(integral), windows); }));
}

Box region(const WindowRanker& self, const Array<uint16_t>& integral, int label) {
  return without_gil([&] { return self.region(span_of(integral), label); });
}

py::array search(const RegionSearch& self, const ImageDescriber& describer, const ImageView& image,
                 const PixelRange& range) {
  return to_array(without_gil(
      [&] { return self.search(describer, describer.words(image, range.scaling(image))).scores; }));
}

}  // namespace

FERNERY_BIND(classify) {
  py::class_<Classifier>(module, "Classifier")
      .def(py::init<const Archive&>(), ReleaseGil())
      .def_property_readonly("searches_windows", &Classifier::searches_windows)
      .def_property_readonly("sees_size", &Classifier::sees_size)
      .def("assess", &assess);
  py::class_<WindowRanker>(module, "WindowRanker")
      .def(py::init<const Archive&, int>())
      .def("region", &region);
  py::class_<RegionSearch>(module, "RegionSearch")
      .def(py::init<const Archive&, const ImageDescriber&>())
      .def("scores", &search);
  module.def("counted_words", &counted_words);
  module.def("integral_counts", &counts);
  module.def("count_pyramids", &pyramids);
  module.def("blend_zooms", &blend_zooms);
  module.def("search_windows", [] {
    std::vector<Box> boxes;
    for (const LatticeWindow& window : search_windows()) boxes.push_back(window.window().box);
    return boxes;
  });
  module.def("zoom_windows", [] {
    std::vector<Box> boxes;
    for (const RelativeWindow& window : zoom_windows()) boxes.push_back(window.box);
    return boxes;
  });
}

}  // namespace fernery::bindings
