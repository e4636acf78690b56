#include "descriptions.hpp"
#include "fernery/core/resample.hpp"
#include "fernery/features/dense_sift.hpp"
#include "fernery/learn/gram.hpp"
#include "fernery/learn/linear_map.hpp"

namespace fernery::bindings {
namespace {

py::tuple sift_arrays(const ImageView& image, std::pair<float, float> scaling, int step,
                      const std::vector<int>& bin_sizes) {
  DenseSift found = without_gil(
      [&] { return dense_sift(to_planes(image, {scaling.first, scaling.second}), step, bin_sizes); });
  const py::ssize_t count = found.centres.size() / 2;
  return py::make_tuple(to_array(std::move(found.descriptors), {count, image.channels * kLocalLength}),
                        to_array(std::move(found.centres), {count, 2}));
}

py::list local_arrays(const LocalDescriber& self, const ImageView& image, const PixelRange& range) {
  const Planes bands = without_gil([&] { return self.bands(image, range.scaling(image)); });
  py::list arrays;
  for (size_t cue = 0; cue < self.cues(); ++cue) {
    LocalDescriptors found = without_gil([&] { return self.describe(bands, cue); });
    arrays.append(to_array(std::move(found.bytes), {static_cast<py::ssize_t>(found.size()), found.length}));
  }
  return arrays;
}

py::array project(const Projection& self, const Array<uint8_t>& rows) {
  require(rows.ndim() == 2 && rows.shape(1) == self.inputs(), "the rows must have ", self.inputs(),
          " values");
  return to_array(without_gil([&] { return self.apply(rows.data(), rows.shape(0)); }),
                  {rows.shape(0), self.outputs()});
}

py::array nearest_words(const Array<uint8_t>& words, const Array<uint8_t>& points) {
  require(words.ndim() == 2 && points.ndim() == 2 && words.shape(1) == points.shape(1),
          "the words and points differ in length");
  Buffer<uint16_t> nearest(points.shape(0));
  without_gil([&] {
    Codebook(span_of(words), words.shape(1))
        .nearest(points.data(), nearest.size(), points.shape(1), nearest.data());
  });
  return to_array(std::move(nearest));
}

py::tuple encode(const FisherEncoder& self, const Array<uint8_t>& rows, const Array<float>& x,
                 const Array<float>& y, int cells, float spread) {
  require(rows.ndim() == 2 && x.size() == rows.shape(0) && y.size() == x.size(),
          "each descriptor needs one position");
  const LocalDescriptors descriptors = {static_cast<int>(rows.shape(1)),
                                        {rows.data(), rows.data() + rows.size()},
                                        {x.data(), x.data() + x.size()},
                                        {y.data(), y.data() + y.size()}};
  Buffer<uint8_t> bytes(self.length({std::clamp(cells, 1, Pooling::kMaxCells)}));
  const float scale =
      without_gil([&] { return self.pool(self.assign(descriptors), {}, {cells, spread}, bytes.data()); });
  return py::make_tuple(to_array(std::move(bytes)), scale);
}

py::tuple describe(const ImageDescriber& self, const ImageView& image, const PixelRange& range,
                   const Array<float>& rows) {
  const std::vector<RelativeWindow> windows = windows_of(rows);
  return to_arrays(without_gil([&] { return self.pool(self.words(image, range.scaling(image)), windows); }));
}

py::array gram_array(const DescriptionArrays& a, const DescriptionArrays& b,
                     const std::vector<float>& weights, const Execution& execution) {
  const DescriptionsView left = view_of(a), right = view_of(b);
  return to_array(without_gil([&] { return gram(left, right, weights, execution); }),
                  {static_cast<py::ssize_t>(left.rows), static_cast<py::ssize_t>(right.rows)});
}

py::array combine(const DescriptionArrays& arrays, const std::vector<float>& weights,
                  const Array<float>& coefficients, const Execution& execution) {
  const DescriptionsView view = view_of(arrays);
  return to_array(without_gil([&] { return combine_rows(view, weights, span_of(coefficients), execution); }),
                  {coefficients.shape(1), static_cast<py::ssize_t>(view.length())});
}

py::array scores(const LinearMap& self, const DescriptionArrays& arrays) {
  const DescriptionsView view = view_of(arrays);
  return to_array(without_gil([&] { return self.apply(view); }),
                  {static_cast<py::ssize_t>(view.rows), self.outputs()});
}

}  // namespace

FERNERY_BIND(describe) {
  module.def("dense_sift", &sift_arrays);
  module.def("nearest_words", &nearest_words);
  module.def("gram", &gram_array);
  module.def("combine_rows", &combine);
  module.attr("SMALL_ZERO") = kSmallZero;
  py::class_<LocalDescriber>(module, "LocalDescriber")
      .def(py::init<const Archive&>())
      .def("describe", &local_arrays)
      .attr("MAX_BANDS") = LocalDescriber::kMaxBands;
  py::class_<Projection>(module, "Projection").def(py::init<const Archive&>()).def("apply", &project);
  py::class_<FisherEncoder>(module, "FisherEncoder").def(py::init<const Archive&>()).def("encode", &encode);
  py::class_<ImageDescriber>(module, "ImageDescriber")
      .def(py::init<const Archive&>())
      .def_property_readonly("parts", &ImageDescriber::parts)
      .def("describe", &describe);
  py::class_<LinearMap>(module, "LinearMap")
      .def(py::init([](const Archive& archive, const std::vector<int32_t>& parts) {
        return LinearMap(archive, parts);
      }))
      .def("apply", &scores);
}

}  // namespace fernery::bindings
