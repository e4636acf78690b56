#include "fernery/tasks/planar.hpp"

#include "convert.hpp"

using namespace fernery;
using namespace fernery::bindings;

namespace {

py::array_t<double> to_rows(Span<const Point> points) {
  std::vector<double> values;
  for (const Point& point : points) values.insert(values.end(), {point.x, point.y});
  return to_array(std::move(values), {static_cast<py::ssize_t>(points.size()), 2});
}

py::object locate(const PlanarTarget& target, const ImageView& image) {
  const std::optional<PlanarPose> pose = without_gil([&] { return target.locate(image); });
  if (!pose) return py::none();
  return py::make_tuple(py::array_t<double>({3, 3}, pose->homography.data()), to_rows(pose->corners),
                        pose->inliers);
}

}  // namespace

FERNERY_BIND(planar) {
  py::class_<PlanarSettings>(module, "Settings")
      .def(py::init<>())
      .def("check", &PlanarSettings::check)
      .def_readwrite("keypoints", &PlanarSettings::keypoints)
      .def_readwrite("ferns", &PlanarSettings::ferns)
      .def_readwrite("bits", &PlanarSettings::bits)
      .def_readwrite("views", &PlanarSettings::views)
      .def_readwrite("max_tilt", &PlanarSettings::max_tilt)
      .def_readwrite("seed", &PlanarSettings::seed);
  py::class_<PlanarTarget>(module, "PlanarTarget")
      .def(py::init<const Archive&>(), ReleaseGil())
      .def_static("fit", &PlanarTarget::fit, ReleaseGil())
      .def("archive", [](const PlanarTarget& self) { return self.archive(); })
      .def("locate", &locate)
      .def("size", [](const PlanarTarget& self) { return std::pair(self.width(), self.height()); })
      .def("keypoints", [](const PlanarTarget& self) { return to_rows(self.keypoints()); });
}
