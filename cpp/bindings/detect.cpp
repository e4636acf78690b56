#include "convert.hpp"
#include "tasks/detect/draft.hpp"

using namespace fernery;
using namespace fernery::bindings;

namespace {

// Boxes, turned boxes, quadrilaterals and opinions are all rows of floats.
template <class Row>
constexpr py::ssize_t kFloatsIn = sizeof(Row) / sizeof(float);

template <class Row>
Span<const Row> rows_of(const Array<float>& array) {
  require(array.ndim() == 2 && array.shape(1) == kFloatsIn<Row>, "expected the shape (n, ", kFloatsIn<Row>,
          ")");
  return {reinterpret_cast<const Row*>(array.data()), static_cast<size_t>(array.shape(0))};
}

template <class Row>
py::array_t<float> rows_array(const std::vector<Row>& rows) {
  return py::array_t<float>({static_cast<py::ssize_t>(rows.size()), kFloatsIn<Row>},
                            reinterpret_cast<const float*>(rows.data()));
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

template <class Item, class Field>
std::vector<Field> column(const std::vector<Item>& items, Field Item::* field) {
  std::vector<Field> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(item.*field);
  return values;
}

py::tuple detect(const Detector& self, const ImageView& image, float threshold, const Execution& execution) {
  const std::vector<Detection> found = without_gil([&] { return self.detect(image, threshold, execution); });
  std::vector<Box> parts;
  for (const Detection& one : found) parts.insert(parts.end(), one.parts.begin(), one.parts.end());
  return py::make_tuple(
      rows_array(column(found, &Detection::box)), to_array(column(found, &Detection::score)),
      to_array(column(found, &Detection::label)), rows_array(parts),
      rows_array(column(found, &Detection::corners)), to_array(column(found, &Detection::angle)));
}

py::tuple search(const DetectorDraft& self, const ImageView& image, const Execution& execution) {
  using detection::Candidate;
  const std::vector<Candidate> found = without_gil([&] { return self.search(image, execution); });
  return py::make_tuple(rows_array(column(found, &Candidate::place)),
                        to_array(column(found, &Candidate::label)),
                        rows_array(column(found, &Candidate::opinions)));
}

py::array_t<float> shared_areas(const Array<float>& first, const Array<float>& second) {
  const Span<const Quad> a = rows_of<Quad>(first), b = rows_of<Quad>(second);
  require(a.size() == b.size(), "the shapes must come in pairs");
  std::vector<float> areas(a.size());
  for (size_t i = 0; i < a.size(); ++i) areas[i] = shared_area(a[i], b[i]);
  return to_array(std::move(areas));
}

py::list mine(const DetectorDraft& self, const ImageView& image, const Array<float>& places,
              const Array<int32_t>& labels, float overlap, const Array<int32_t>& limits, uint64_t seed) {
  std::vector<TrueBox> truth;
  require(rows_of<TurnedBox>(places).size() == span_of(labels).size(), "there must be a label for each box");
  for (const TurnedBox& place : rows_of<TurnedBox>(places))
    truth.push_back({place, labels.data()[truth.size()]});
  py::list shapes;
  for (MinedWindows& mined :
       without_gil([&] { return self.mine(image, truth, overlap, span_of(limits), seed); })) {
    shapes.append(
        py::make_tuple(windows_array(self, static_cast<int>(shapes.size()), std::move(mined.windows)),
                       rows_array(mined.boxes), to_array(mined.scores)));
  }
  return shapes;
}

}  // namespace

FERNERY_BIND(detect) {
  using Bytes = const Array<uint8_t>&;
  module.attr("HOG_CELL_SCALE") = kHogCellScale;
  module.attr("CASCADE_STEP") = kCascadeStep;
  module.attr("VOTES_PER_UNIT") = BoostedTrees::kVotesPerUnit;
  module.def("shared_areas", &shared_areas);
  py::class_<Detector>(module, "Detector")
      .def(py::init<const Archive&>())
      .def("detect", &detect)
      .def("any_angle", &Detector::any_angle)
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
      .def("search", &search)
      .def("cut",
           [](const DetectorDraft& self, const ImageView& image, int shape, const Box& pivot, float angle,
              const Array<float>& boxes, uint64_t seed) {
             const Span<const Box> rows = rows_of<Box>(boxes);
             return windows_array(self, shape, without_gil([&] {
                                    return self.cut(image, shape, {pivot, angle}, rows, seed);
                                  }));
           })
      .def("patches",
           [](const DetectorDraft& self, const ImageView& image, const Array<float>& places, int side) {
             const Span<const TurnedBox> rows = rows_of<TurnedBox>(places);
             return to_array(without_gil([&] { return self.patches(image, rows, side); }));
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
