#include "convert.hpp"
#include "tasks/detect/draft.hpp"

using namespace fernery;
using namespace fernery::bindings;

namespace {

Span<const Box> boxes_of(const Array<float>& corners) {
  require(corners.ndim() == 2 && corners.shape(1) == 4, "boxes must have the shape (n, 4)");
  return {reinterpret_cast<const Box*>(corners.data()), static_cast<size_t>(corners.shape(0))};
}

py::array_t<float> boxes_array(const std::vector<Box>& boxes) {
  return py::array_t<float>({static_cast<py::ssize_t>(boxes.size()), py::ssize_t{4}},
                            reinterpret_cast<const float*>(boxes.data()));
}

py::array_t<uint8_t> windows_array(const DetectorDraft& draft, int shape, Buffer<uint8_t> bytes) {
  const auto [rows, planes, columns] = draft.window_size(shape);
  const auto count = static_cast<py::ssize_t>(bytes.size()) / (rows * planes * columns);
  return to_array(std::move(bytes), {count, rows, planes, columns});
}

// Runs work that calls checkpoint(), so that it hears Ctrl-C.
template <class Work>
Archive cancellable(const Execution& execution, const Work& work) {
  const py::gil_scoped_release released;
  Archive archive;
  parallel_for(1, execution, [&](size_t, int) { archive = work(); });
  return archive;
}

py::tuple detect(const Detector& self, const ImageView& image, float threshold, const Execution& execution) {
  std::vector<Box> boxes, parts;
  std::vector<float> scores;
  std::vector<int32_t> labels;
  for (const Detection& found : without_gil([&] { return self.detect(image, threshold, execution); })) {
    boxes.push_back(found.box);
    scores.push_back(found.score);
    labels.push_back(found.label);
    parts.insert(parts.end(), found.parts.begin(), found.parts.end());
  }
  return py::make_tuple(boxes_array(boxes), to_array(scores), to_array(labels), boxes_array(parts));
}

py::list mine(const DetectorDraft& self, const ImageView& image, const Array<float>& boxes,
              const Array<int32_t>& labels, float overlap, const Array<int32_t>& limits, uint64_t seed) {
  std::vector<TrueBox> truth;
  require(boxes_of(boxes).size() == span_of(labels).size(), "there must be a label for each box");
  for (const Box& box : boxes_of(boxes)) truth.push_back({box, labels.data()[truth.size()]});
  py::list shapes;
  for (MinedWindows& mined :
       without_gil([&] { return self.mine(image, truth, overlap, span_of(limits), seed); })) {
    shapes.append(
        py::make_tuple(windows_array(self, static_cast<int>(shapes.size()), std::move(mined.windows)),
                       boxes_array(mined.boxes), to_array(mined.scores)));
  }
  return shapes;
}

}  // namespace

FERNERY_BIND(detect) {
  using Bytes = const Array<uint8_t>&;
  module.attr("HOG_CELL_SCALE") = kHogCellScale;
  module.attr("CASCADE_STEP") = kCascadeStep;
  module.attr("VOTES_PER_UNIT") = BoostedTrees::kVotesPerUnit;
  py::class_<Detector>(module, "Detector")
      .def(py::init<const Archive&>())
      .def("detect", &detect)
      .def("parts", &Detector::parts)
      .def("smallest_objects", &Detector::smallest_objects);
  py::class_<BoostSettings>(module, "BoostSettings")
      .def(py::init<>())
      .def_readwrite("trees", &BoostSettings::trees)
      .def_readwrite("depth", &BoostSettings::depth)
      .def_readwrite("shrinkage", &BoostSettings::shrinkage)
      .def_readwrite("screened", &BoostSettings::screened)
      .def_readwrite("seed", &BoostSettings::seed);
  py::class_<DetectorDraft>(module, "Draft")
      .def(py::init<const Archive&>())
      .def("mine", &mine)
      .def("cut",
           [](const DetectorDraft& self, const ImageView& image, int shape, const Array<float>& boxes,
              uint64_t seed) {
             return windows_array(self, shape,
                                  without_gil([&] { return self.cut(image, shape, boxes_of(boxes), seed); }));
           })
      .def("boost_trees",
           [](const DetectorDraft& self, int shape, Bytes positives, Bytes negatives, int pool,
              const BoostSettings& settings, const Execution& execution) {
             return cancellable(execution, [&] {
               return self.boost_trees(shape, span_of(positives), span_of(negatives), pool, settings);
             });
           })
      .def("count_ferns",
           [](const DetectorDraft& self, int shape, Bytes positives, Bytes negatives, int ferns, int bits,
              uint64_t seed, const Execution& execution) {
             return cancellable(execution, [&] {
               return self.count_ferns(shape, span_of(positives), span_of(negatives), ferns, bits, seed);
             });
           })
      .def("explain", [](const DetectorDraft& self, int shape, Bytes windows, const Execution& execution) {
        return to_array(without_gil([&] { return self.explain(shape, span_of(windows), execution); }));
      });
}
