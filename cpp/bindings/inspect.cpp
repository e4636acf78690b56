#include "convert.hpp"
#include "features/edge_cells.hpp"
#include "fernery/core/resample.hpp"
#include "fernery/tasks/inspector.hpp"
#include "tasks/inspect/kernels.hpp"
#include "tasks/inspect/model.hpp"

using namespace fernery;
using namespace fernery::bindings;
using namespace fernery::inspection;

namespace {

using Three = std::array<float, 3>;

Pose to_pose(Three values) { return {values[0], values[1], values[2]}; }
Three from_pose(Pose pose) { return {pose.x, pose.y, pose.radians}; }

Plane<float> to_plane(const ImageView& image) {
  require(image.channels == 1, "expected a grey plane");
  return std::move(to_planes(image)[0]);
}

py::tuple inspect(const Inspector& inspector, const ImageView& image, float threshold,
                  const Execution& execution) {
  const Inspection found = without_gil([&] { return inspector.inspect(image, threshold, execution); });
  return py::make_tuple(found.score, found.defective, to_array(found.map), found.boxes);
}

std::vector<py::ssize_t> shape_of(const Describer& describer, int part) {
  const Frame& frame = describer.frame();
  const int rows = frame.rows(describer.level_of(part)), columns = frame.columns(describer.level_of(part));
  if (part < frame.levels()) return {rows, columns, describer.block_length()};
  return {describer.planes(part), rows, columns};
}

py::tuple describe(const Describer& describer, const ImageView& image) {
  Description found = without_gil([&] { return describer.describe(image, {1}); });
  py::list parts;
  for (int part = 0; part < describer.parts(); ++part)
    parts.append(to_array(std::move(found.parts[part]), shape_of(describer, part)));
  return py::make_tuple(from_pose(found.pose), parts);
}

// For each description, its maps.
py::list measure(const Archive& archive, const Describer& describer,
                 const std::vector<std::vector<Array<uint8_t>>>& descriptions, const Execution& execution) {
  require(describer.projected(), "the blocks must be projected");
  for (const auto& parts : descriptions) {
    require(static_cast<int>(parts.size()) == describer.parts(),
            "a description has the wrong number of parts");
    for (int part = 0; part < describer.parts(); ++part) {
      const std::vector<py::ssize_t> shape(parts[part].shape(), parts[part].shape() + parts[part].ndim());
      require(shape == shape_of(describer, part), "a description has the wrong shape");
    }
  }
  std::vector<Planes> maps(descriptions.size());
  without_gil([&] {
    const Measures measures(archive, describer);
    parallel_for(maps.size(), execution, [&](size_t i, int) {
      Description description;
      for (const Array<uint8_t>& part : descriptions[i])
        description.parts.emplace_back(part.data(), part.data() + part.size());
      maps[i] = measures.maps(description, execution);
    });
  });
  py::list all;
  for (const Planes& own : maps) {
    py::list arrays;
    for (const Plane<float>& map : own) arrays.append(to_array(map));
    all.append(arrays);
  }
  return all;
}

// The score of each image's maps.
py::array_t<float> fused_scores(const Archive& archive, const Describer& describer,
                                const std::vector<std::vector<ImageView>>& maps,
                                const std::vector<Three>& poses) {
  require(maps.size() == poses.size(), "each image needs a pose");
  std::vector<float> scores;
  without_gil([&] {
    const Fusion fusion(archive, describer);
    for (size_t i = 0; i < maps.size(); ++i) {
      require(static_cast<int>(maps[i].size()) == describer.maps(), "an image has the wrong number of maps");
      Planes planes;
      for (int at = 0; at < describer.maps(); ++at) {
        const int level = describer.level_of(at);
        const Plane<float>& map = planes.emplace_back(to_plane(maps[i][at]));
        require(
            map.width() == describer.frame().columns(level) && map.height() == describer.frame().rows(level),
            "a map has the wrong shape");
      }
      scores.push_back(peak(fusion.fuse(planes, to_pose(poses[i]))));
    }
  });
  return to_array(std::move(scores));
}

}  // namespace

FERNERY_BIND(inspect) {
  module.attr("BLOCK_LENGTH") = kBlockLength;
  module.attr("EDGE_PLANES") = kEdgePlanes;
  module.attr("LEAST_SIDE") = Frame::kLeastSide;
  module.attr("MOST_SIDE") = Frame::kMostSide;
  module.attr("MOST_CHANNELS") = Frame::kMostChannels;
  module.attr("MOST_VALUES") = Frame::kMostValues;
  py::class_<Inspector>(module, "Inspector")
      .def(py::init<const Archive&>(), ReleaseGil())
      .def(py::pickle([](const Inspector& self) { return self.archive(); },
                      [](const Archive& archive) { return Inspector(archive); }))
      .def("inspect", &inspect)
      .def("score", &Inspector::score, ReleaseGil());
  py::class_<Describer>(module, "Describer")
      .def(py::init<const Archive&, bool>(), "archive"_a, "projected"_a = true, ReleaseGil())
      .def(py::pickle(
          [](const Describer& self) { return std::pair(self.archive(), self.projected()); },
          [](const std::pair<Archive, bool>& state) { return Describer(state.first, state.second); }))
      .def("levels", [](const Describer& self) { return self.frame().levels(); })
      .def("describe", &describe)
      .def("thumbnail", [](const Describer& self, const ImageView& image) {
        return to_array(
            without_gil([&] { return self.frame().thumbnail(to_grey(self.frame().read(image))); }));
      });
  py::class_<Aligner>(module, "Aligner")
      .def(py::init<const Archive&, int, int>(), ReleaseGil())
      .def(
          "locate",
          [](const Aligner& self, const ImageView& image) { return from_pose(self.locate(to_plane(image))); },
          ReleaseGil());
  module.def("bring_to_rest", [](const ImageView& image, Three pose) {
    return to_array(bring_to_rest(to_plane(image), to_pose(pose)));
  });
  module.def("measure", &measure);
  module.def("fused_scores", &fused_scores);
}
