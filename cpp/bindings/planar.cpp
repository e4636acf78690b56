#include "fernery/tasks/planar.hpp"

#include <pybind11/native_enum.h>

#include "convert.hpp"

using namespace fernery;
using namespace fernery::bindings;

namespace {

py::array_t<double> to_rows(Span<const Point> points) {
  std::vector<double> values;
  for (const Point& point : points) values.insert(values.end(), {point.x, point.y});
  return to_array(std::move(values), {static_cast<py::ssize_t>(points.size()), 2});
}

py::tuple to_tuple(const PlanarPose& pose) {
  return py::make_tuple(py::array_t<double>({3, 3}, pose.homography.data()), to_rows(pose.corners),
                        pose.inliers, to_array(std::vector<double>{pose.centre.x, pose.centre.y}), pose.angle,
                        pose.scale, pose.score);
}

py::object locate(const PlanarTarget& target, const ImageView& image) {
  const std::optional<PlanarPose> pose = without_gil([&] { return target.locate(image); });
  if (!pose) return py::none();
  return to_tuple(*pose);
}

py::list locate_all(const PlanarTarget& target, const ImageView& image) {
  py::list poses;
  for (const PlanarPose& pose : without_gil([&] { return target.locate_all(image); }))
    poses.append(to_tuple(pose));
  return poses;
}

}  // namespace

FERNERY_BIND(planar) {
  py::native_enum<Motion>(module, "Motion", "enum.Enum")
      .value("rigid", Motion::rigid)
      .value("similar", Motion::similar)
      .value("perspective", Motion::perspective)
      .finalize();
  py::class_<PlanarSettings>(module, "Settings")
      .def(py::init<>())
      .def("check", &PlanarSettings::check)
      .def_readwrite("keypoints", &PlanarSettings::keypoints)
      .def_readwrite("ferns", &PlanarSettings::ferns)
      .def_readwrite("bits", &PlanarSettings::bits)
      .def_readwrite("views", &PlanarSettings::views)
      .def_readwrite("max_tilt", &PlanarSettings::max_tilt)
      .def_readwrite("motion", &PlanarSettings::motion)
      .def_readwrite("strict", &PlanarSettings::strict)
      .def_readwrite("min_scale", &PlanarSettings::min_scale)
      .def_readwrite("max_scale", &PlanarSettings::max_scale)
      .def_readwrite("min_score", &PlanarSettings::min_score)
      .def_readwrite("seed", &PlanarSettings::seed);
  py::class_<PlanarTarget>(module, "PlanarTarget")
      .def(py::init<const Archive&>(), ReleaseGil())
      .def_static(
          "fit",
          [](const ImageView& reference, const PlanarSettings& settings, const Execution& execution) {
            return PlanarTarget::fit(reference, settings, execution);
          },
          ReleaseGil())
      .def_static(
          "fit_masked",
          [](const ImageView& reference, const PlanarSettings& settings, const Execution& execution,
             const ImageView& mask) { return PlanarTarget::fit(reference, settings, execution, mask); },
          ReleaseGil())
      .def("archive", [](const PlanarTarget& self) { return self.archive(); })
      .def("locate", &locate)
      .def("locate_all", &locate_all)
      .def("size", [](const PlanarTarget& self) { return std::pair(self.width(), self.height()); })
      .def("keypoints", [](const PlanarTarget& self) { return to_rows(self.keypoints()); });
}
