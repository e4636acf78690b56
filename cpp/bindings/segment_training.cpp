// The parts of the segmenter that its training recipes drive.
#include "convert_volumes.hpp"
#include "tasks/segment/cascade.hpp"
#include "tasks/segment/channel_scales.hpp"
#include "tasks/segment/montage.hpp"
#include "tasks/segment/patch_forest.hpp"
#include "tasks/segment/scene_source.hpp"
#include "tasks/segment/specks.hpp"
#include "tasks/segment/sweep.hpp"

using namespace fernery;
using namespace fernery::bindings;
using namespace fernery::segment;

namespace {

using Corners = std::array<int, 4>;

IntBox region_of(const Corners& corners) { return {corners[0], corners[1], corners[2], corners[3]}; }

// The rows of an array, each as a struct of its values.
template <class Row, class T>
Span<const Row> rows_of(const Array<T>& array) {
  require(array.ndim() == 2 && array.shape(1) * sizeof(T) == sizeof(Row), "an array has the wrong shape");
  return {reinterpret_cast<const Row*>(array.data()), static_cast<size_t>(array.shape(0))};
}

Planes planes_of(const Array<float>& array) {
  require(array.ndim() == 3 && array.size() > 0, "a lattice is classes x rows x columns");
  Planes planes;
  for (int c = 0; c < array.shape(0); ++c) {
    Plane<float>& plane = planes.emplace_back(array.shape(2), array.shape(1), 0);
    for (int y = 0; y < plane.height(); ++y) std::copy_n(array.data(c, y), plane.width(), plane.row(y));
  }
  return planes;
}

py::array array_of(const Planes& planes) {
  require(!planes.empty(), "the lattice has no such planes");
  py::array_t<float> array({static_cast<int>(planes.size()), planes[0].height(), planes[0].width()});
  for (int c = 0; c < array.shape(0); ++c) {
    for (int y = 0; y < array.shape(1); ++y)
      std::copy_n(planes[c].row(y), array.shape(2), array.mutable_data(c, y));
  }
  return std::move(array);
}

Lattice make_lattice(int step_log2, const Array<float>& posteriors,
                     const std::optional<Array<float>>& logits) {
  Lattice lattice(1, 1, step_log2, 0);
  lattice.posteriors = planes_of(posteriors);
  if (logits) lattice.logits = planes_of(logits->attr("reshape")(posteriors.attr("shape")));
  return lattice;
}

// (the tests with their lows and shifts set, the responses as bytes)
py::tuple calibrate(const Array<int16_t>& tests, const Array<int16_t>& responses) {
  require(responses.ndim() == 2 && responses.shape(0) == tests.shape(0) && responses.size() > 0,
          "each test needs responses");
  const size_t count = rows_of<BoxTest>(tests).size(), examples = responses.shape(1);
  Array<int16_t> calibrated({tests.shape(0), tests.shape(1)}, tests.data());
  auto* pool = reinterpret_cast<BoxTest*>(calibrated.mutable_data());
  Buffer<uint8_t> bytes(responses.size());
  without_gil([&] {
    for (size_t t = 0; t < count; ++t)
      pool[t].calibrate(span_of(responses).subspan(t * examples, examples), &bytes[t * examples]);
  });
  return py::make_tuple(calibrated, to_array(std::move(bytes), {responses.shape(0), responses.shape(1)}));
}

Archive grow_forest(const Array<uint8_t>& bytes, const Array<int32_t>& classes, int class_count,
                    const Array<float>& weights, const Array<int8_t>& folds, const StageSettings& settings,
                    const Execution& execution) {
  const Labels labels = {span_of(classes), class_count, span_of(weights)};
  return without_gil(
      [&] { return Stage::grow(span_of(bytes), labels, span_of(folds), settings, execution); });
}

Archive grow_patch_forest(const Array<uint8_t>& patches, const Array<int32_t>& classes, int class_count,
                          const PatchForestSettings& settings, const Execution& execution) {
  const py::ssize_t area = py::ssize_t{settings.patch_size} * settings.patch_size;
  require(patches.ndim() == 2 && area > 0 && patches.shape(0) >= area && patches.shape(1) == classes.size(),
          "each example needs a patch");
  const int channels = static_cast<int>(patches.shape(0) / area);
  return without_gil([&] {
    return PatchForest::grow(patches.data(), channels, {span_of(classes), class_count}, settings, execution);
  });
}

py::array cut_patches(const ImageView& image, const Array<float>& scalings, int size,
                      const Array<int32_t>& pixels) {
  const auto cut = [&] {
    return PatchImage(image, rows_of<Scaling>(scalings), size).patches(rows_of<Pixel>(pixels));
  };
  return to_array(without_gil(cut), {scalings.shape(0) * size * size, pixels.shape(0)});
}

py::array channel_scalings(const Archive& archive, const ImageView& image) {
  const ChannelScales scales(archive);
  const std::vector<Scaling> scalings = without_gil([&] { return scales.of(image); });
  return Array<float>({scales.channels(), 2}, &scalings[0].gain);
}

// A copy, or with an `owner` a view.
py::array pixels_of(const ImageView& view, py::handle owner = {}) {
  const char* type = view.type == PixelType::uint8    ? "uint8"
                     : view.type == PixelType::uint16 ? "uint16"
                                                      : "float32";
  return {py::dtype(type),
          {view.height, view.width, view.channels},
          {view.row_stride, view.pixel_stride, view.channel_stride},
          view.data,
          owner};
}

py::array montage(const Volume& volume) { return pixels_of(Montage(volume, {1}).view()); }

py::array exposures(const ImageView& image, const Array<float>& scalings, bool together) {
  const Span<const Scaling> rows = rows_of<Scaling>(scalings);
  require(!rows.empty(), "each channel needs a scaling");
  const std::vector<Exposure> found = without_gil([&] { return measure_exposure(image, rows, together); });
  return Array<float>({static_cast<int>(found.size()), 4}, &found[0].low);
}

py::array normalising(const Archive& archive, const Array<float>& exposures) {
  const Span<const Exposure> rows = rows_of<Exposure>(exposures);
  const int channels = static_cast<int>(rows.size());
  require(channels > 0, "each channel needs an exposure");
  const Normaliser normaliser(archive, channels);
  std::vector<Scaling> scalings(channels);
  for (int c = 0; c < channels; ++c) scalings[c] = normaliser.scaling(c, rows[c]);
  return Array<float>({channels, 2}, &scalings[0].gain);
}

py::array scale_to_bytes(const ImageView& image, const Array<float>& scalings) {
  return to_array(without_gil([&] { return scaled_bytes(image, rows_of<Scaling>(scalings)); }),
                  {image.height, image.width, scalings.shape(0)});
}

py::array speck_areas_of(const Lattice& lattice) {
  const Plane<int32_t> areas =
      without_gil([&] { return speck_areas(lattice.likeliest(), lattice.step_log2); });
  return py::array_t<int32_t>({ptrdiff_t{areas.height()}, ptrdiff_t{areas.width()}},
                              {areas.stride() * ptrdiff_t{sizeof(int32_t)}, ptrdiff_t{sizeof(int32_t)}},
                              areas.row(0));
}

Scene make_scene(const ImageView& image, const Corners& region, const Array<float>& scalings, int threads) {
  return without_gil([&] {
    return Scene(image, region_of(region), rows_of<Scaling>(scalings), FilterPyramid::kMaxLevels, {threads});
  });
}

// work(), whose predictions call see(image, region, scalings, words, threads). The image lasts for that call.
py::object seeing_with(const py::function& see, const py::function& work) {
  const SceneSource source([&](const ImageView& image, const IntBox& region, Span<const Scaling> scalings,
                               const Archive& words, const Execution& execution) {
    const py::gil_scoped_acquire held;
    const Array<float> rows({static_cast<int>(scalings.size()), 2}, &scalings[0].gain);
    const py::tuple corners = py::make_tuple(region.x0, region.y0, region.x1, region.y1);
    return see(pixels_of(image, py::none()), corners, rows, Archive(words), execution.threads).cast<Scene>();
  });
  return work();
}

py::array respond(const Scene& scene, const Array<int16_t>& tests, const Array<int32_t>& pixels) {
  py::array_t<int16_t> responses({tests.shape(0), pixels.shape(0)});
  int16_t* out = responses.mutable_data();
  without_gil([&] { scene.respond(rows_of<BoxTest>(tests), rows_of<Pixel>(pixels), out); });
  return std::move(responses);
}

Lattice classify(const Scene& scene, const Stage& stage, int step_log2, const Array<int8_t>& folds,
                 const std::optional<Corners>& wanted, const Lattice* earlier) {
  const IntBox bounds = scene.bounds();
  const IntBox region = wanted ? region_of(*wanted).widened(0, bounds.x1, bounds.y1) : bounds;
  return without_gil(
      [&] { return scene.classify(stage, step_log2, region, {span_of(folds)}, earlier, {1}); });
}

void smooth_lattice(const Scene& scene, Lattice& lattice, int pass, float sharpness) {
  scene.check(lattice);
  lattice.smooth(pass, scene.guide(sharpness), {1});
}

void refine(const Scene& scene, Lattice& lattice, const Archive& refinement, const Lattice* earlier,
            const Array<float>& terms) {
  require(terms.ndim() == 4, "the prior's terms are rows x columns x classes x terms");
  const Expectation expected = {1,
                                1,
                                static_cast<int>(terms.shape(1)),
                                static_cast<int>(terms.shape(0)),
                                {terms.data(), terms.data() + terms.size()}};
  without_gil(
      [&] { Refinement(refinement, lattice.classes()).apply(scene, lattice, earlier, expected, {1}); });
}

py::array interpolate(const Scene& scene, const Lattice& lattice, const Array<int32_t>& pixels,
                      float sharpness) {
  const Span<const Pixel> at = rows_of<Pixel>(pixels);
  return to_array(without_gil([&] { return scene.interpolate(lattice, at, sharpness); }),
                  {pixels.shape(0), lattice.classes()});
}

void bind_settings(py::module_& module) {
  py::class_<StageSettings>(module, "StageSettings")
      .def(py::init<>())
      .def_readwrite("trees", &StageSettings::trees)
      .def_readwrite("candidates", &StageSettings::candidates)
      .def_readwrite("max_depth", &StageSettings::max_depth)
      .def_readwrite("min_leaf", &StageSettings::min_leaf)
      .def_readwrite("tree_examples", &StageSettings::tree_examples)
      .def_readwrite("seed", &StageSettings::seed);
  py::class_<PatchForestSettings>(module, "PatchForestSettings")
      .def(py::init<>())
      .def_readwrite("trees", &PatchForestSettings::trees)
      .def_readwrite("candidates", &PatchForestSettings::candidates)
      .def_readwrite("max_depth", &PatchForestSettings::max_depth)
      .def_readwrite("patch_size", &PatchForestSettings::patch_size)
      .def_readwrite("combined", &PatchForestSettings::combined)
      .def_readwrite("seed", &PatchForestSettings::seed);
}

}  // namespace

FERNERY_BIND(segment_training) {
  module.attr("FOLDS") = kFolds;
  module.attr("NO_FOLD") = kNoFold;
  module.attr("UNIT_BLOCK") = kUnitBlock;
  module.attr("FOLD_BLOCK") = FoldMap::kBlock;
  module.attr("LEVELS") = FilterPyramid::kMaxLevels;
  module.attr("REACH") = BoxTest::kReach;
  module.attr("SLICE_REACH") = BoxTest::kSliceReach;
  module.attr("PLACE_PLANES") = kPlacePlanes;
  module.attr("MAX_SMOOTHING_PASSES") = kMaxSmoothingPasses;
  module.attr("POSTERIOR_FLOOR") = kPosteriorFloor;
  module.attr("WORD_LEVEL") = TextureWords::kLevel;
  module.attr("NO_SPECK") = kNoSpeck;
  module.def("channel_scalings", &channel_scalings);
  module.def("montage", &montage);
  module.def("seeing_with", &seeing_with);
  module.def("slices_apart", [](int offset, double gap, double trained_gap) {
    return SliceSteps(1, gap, trained_gap).slices(offset);
  });
  module.def("exposures", &exposures);
  module.def("normalising", &normalising);
  module.def("scale_to_bytes", &scale_to_bytes);
  module.def("planes", &FilterPyramid::planes);
  module.def("value_planes", &FilterPyramid::value_planes);
  module.def("cut_patches", &cut_patches);
  module.def("grow_patch_forest", &grow_patch_forest);
  module.def("calibrate", &calibrate);
  module.def("grow_forest", &grow_forest);
  bind_settings(module);

  py::class_<TextureWords>(module, "TextureWords").def(py::init<const Archive&, int>());
  py::class_<Stage>(module, "Stage")
      .def(py::init<const Archive&>())
      .def("archive", &Stage::archive)
      .def_property_readonly("slice_reach", [](const Stage& self) { return slice_reach(self.tests()); })
      .def(py::pickle([](const Stage& self) { return self.archive(); },
                      [](const Archive& archive) { return Stage(archive); }));
  py::class_<Lattice>(module, "Lattice")
      .def(py::init(&make_lattice), "step_log2"_a, "posteriors"_a, "logits"_a = py::none())
      .def("weigh", [](Lattice& self, const Array<float>& weights) { self.weigh(span_of(weights), {1}); })
      .def(
          "blended",
          [](Lattice self, const Lattice& before, const Lattice& after, float share, int passes) {
            self.blend(before, after, {share, passes}, {1});
            return self;
          },
          ReleaseGil())
      .def("speck_areas", &speck_areas_of)
      .def_readonly("step_log2", &Lattice::step_log2)
      .def("posteriors", [](const Lattice& self) { return array_of(self.posteriors); })
      .def("logits", [](const Lattice& self) { return array_of(self.logits); });
  py::class_<Scene>(module, "Scene")
      .def(py::init(&make_scene), "image"_a, "region"_a, "scalings"_a, "threads"_a = 1)
      .def_static("among", [](const std::vector<const Scene*>& scenes) { return Scene::among(scenes); })
      .def("copy", [](const Scene& self) { return self; })
      .def(
          "add_words",
          [](Scene& self, const TextureWords& words, int threads) { self.add_words(words, {threads}); },
          "words"_a, "threads"_a = 1, ReleaseGil())
      .def("respond", &respond)
      .def("classify", &classify, "stage"_a, "step_log2"_a, "folds"_a, "wanted"_a = py::none(),
           "earlier"_a = nullptr)
      .def(
          "resampled",
          [](const Scene& self, const Lattice& lattice, int step_log2) {
            return self.resampled(lattice, step_log2, {1});
          },
          ReleaseGil())
      .def("smooth", &smooth_lattice, ReleaseGil())
      .def("refine", &refine)
      .def(
          "set_context", [](Scene& self, const Lattice& lattice) { self.set_context(lattice, {1}); },
          ReleaseGil())
      .def("interpolate", &interpolate);
}
