#include "fernery/tasks/track.hpp"

#include "convert.hpp"

using namespace fernery;
using namespace fernery::bindings;

FERNERY_BIND(track) {
  py::class_<TrackerSettings>(module, "TrackerSettings")
      .def(py::init<>())
      .def_readwrite("lost_below", &TrackerSettings::lost_below)
      .def_readwrite("found_above", &TrackerSettings::found_above)
      .def_readwrite("seed", &TrackerSettings::seed);
  py::class_<Tracker>(module, "Tracker")
      .def(py::init<const TrackerSettings&>())
      .def(
          "init",
          [](Tracker& self, const ImageView& frame, const Box& box) {
            const Sighting sighting = self.init(frame, box);
            return std::pair(sighting.box, sighting.confidence);
          },
          ReleaseGil())
      .def(
          "update",
          [](Tracker& self, const ImageView& frame) -> std::optional<std::pair<Box, float>> {
            const std::optional<Sighting> sighting = self.update(frame);
            if (!sighting) return std::nullopt;
            return std::pair(sighting->box, sighting->confidence);
          },
          ReleaseGil());
}
