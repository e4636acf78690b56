// The published classifier, and the steps of its training that run in the core.
#include "tasks/classify/paper/classifier.hpp"

#include "descriptions.hpp"
#include "tasks/classify/paper/region_search.hpp"

namespace fernery::bindings {
namespace {

using Described = std::vector<const DescribedImage*>;

template <class T>
py::array_t<T> copy_of(Span<const T> values) {
  return py::array_t<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

void bind_described_image(py::module_& module) {
  const auto get_state = [](const DescribedImage& self) {
    const py::bytes edges(reinterpret_cast<const char*>(self.edges.data()), self.edges.size() * sizeof(Edge));
    return py::make_tuple(self.width, self.height, self.words, edges);
  };
  const auto set_state = [](const py::tuple& state) {
    const auto edges = state[3].cast<std::string>();
    DescribedImage image = {state[0].cast<int>(), state[1].cast<int>(),
                            state[2].cast<decltype(image.words)>(),
                            std::vector<Edge>(edges.size() / sizeof(Edge))};
    edges.copy(reinterpret_cast<char*>(image.edges.data()), image.edges.size() * sizeof(Edge));
    return image;
  };
  py::class_<DescribedImage>(module, "DescribedImage")
      .def_readonly("width", &DescribedImage::width)
      .def_readonly("height", &DescribedImage::height)
      .def(py::pickle(get_state, set_state));
}

void bind_describer(py::module_& module) {
  py::class_<PaperDescriber>(module, "Describer")
      .def(py::init<const Archive&>())
      .def_property_readonly("groups", [](const PaperDescriber& self) { return copy_of(self.groups()); })
      .def_property_readonly("weights", [](const PaperDescriber& self) { return copy_of(self.weights()); })
      .def(
          "describe",
          [](const PaperDescriber& self, const ImageView& image, const PixelRange& range, float degrees) {
            return self.describe(image, range.scaling(image), degrees);
          },
          ReleaseGil())
      .def("pool",
           [](const PaperDescriber& self, const DescribedImage& image, const std::vector<Box>& windows) {
             py::array_t<uint8_t> descriptors({windows.size(), self.length()});
             uint8_t* bytes = descriptors.mutable_data();
             without_gil([&] { PaperDescriber::Windows(self, image).pool(windows, bytes); });
             return descriptors;
           })
      .def("rooted",
           [](const PaperDescriber& self, const Array<uint8_t>& descriptors) {
             require(static_cast<size_t>(descriptors.shape(1)) == self.length(),
                     "the descriptors are of other cues");
             return to_arrays(without_gil([&] { return rooted(span_of(descriptors), self.parts()); }));
           })
      .def(
          "find_regions",
          [](const PaperDescriber& self, const Described& images, const std::vector<int32_t>& labels,
             int neighbours, float beta, const Execution& execution) {
            return find_regions(self, images, labels, neighbours, beta, execution);
          },
          ReleaseGil());
  module.def("working_descriptors", [](const ImageView& image, const PixelRange& range) {
    const auto descriptors =
        without_gil([&] { return PhowDescriptors(working_image(image, range.scaling(image)), true); });
    return to_array(descriptors.values(),
                    {static_cast<py::ssize_t>(descriptors.size()), descriptors.length()});
  });
  module.attr("CUES") = py::tuple(py::cast(kCueNames));
}

void bind_classifier(py::module_& module) {
  py::class_<PaperClassifier>(module, "PaperClassifier")
      .def(py::init<const Archive&>(), ReleaseGil())
      .def("scores",
           [](const PaperClassifier& self, const Array<uint8_t>& descriptors) {
             require(static_cast<size_t>(descriptors.shape(1)) == self.describer().length(),
                     "the descriptors are of other cues");
             return to_array(without_gil([&] { return self.scores(span_of(descriptors)); }),
                             {descriptors.shape(0), self.class_count()});
           })
      .def("judge", [](const PaperClassifier& self, const Described& images, const Execution& execution) {
        const py::ssize_t count = images.size(), classes = self.class_count();
        Buffer<float> scores(count * classes), supports(count * classes);
        const auto judge = [&](size_t i, int) {
          const PaperClassifier::Verdict verdict = self.judge(*images[i]);
          std::copy_n(verdict.scores.data(), classes, &scores[i * classes]);
          std::copy_n(verdict.supports.data(), classes, &supports[i * classes]);
        };
        without_gil([&] { parallel_for(images.size(), execution, judge, "cross-validating"); });
        return py::make_tuple(to_array(std::move(scores), {count, classes}),
                              to_array(std::move(supports), {count, classes}));
      });
}

}  // namespace

FERNERY_BIND(paper_classifier) {
  bind_described_image(module);
  bind_describer(module);
  bind_classifier(module);
}

}  // namespace fernery::bindings
