// The module `_core`: the core layer, and a submodule for each of the other bindings files.
#include <pybind11/stl/filesystem.h>

#include <chrono>

#include "convert.hpp"
#include "core/metering.hpp"
#include "fernery/core/resample.hpp"
#include "fernery/core/simd.hpp"
#include "fernery/core/threads.hpp"

namespace fernery::bindings {
namespace {

std::vector<py::dtype> element_dtypes() {
  return std::apply([](auto... zero) { return std::vector{py::dtype::of<decltype(zero)>()...}; },
                    ElementTypes());
}

void put_array(Archive& archive, const std::string& name, const py::object& values) {
  const py::array array = py::array::ensure(values, py::array::c_style);
  require(static_cast<bool>(array), name, " is not an array");
  const std::vector<py::dtype> dtypes = element_dtypes();
  const auto type =
      std::find_if(dtypes.begin(), dtypes.end(), [&](const py::dtype& d) { return d.equal(array.dtype()); });
  require(type != dtypes.end(), name, " has a dtype that a model cannot hold");
  archive.put_bytes(name, type - dtypes.begin(), {array.shape(), array.shape() + array.ndim()}, array.data(),
                    array.nbytes());
}

py::array get_array(const Archive& archive, const std::string& name) {
  const Archive::Array& array = archive.array(name);
  return {element_dtypes()[array.type], array.shape, array.bytes.data()};
}

// A model's text is whatever bytes its file holds, so it is decoded as file names are.
py::object decode(const std::string& text) {
  return py::bytes(text).attr("decode")("utf-8", "surrogateescape");
}
std::string encode(const py::handle& text) {
  return text.attr("encode")("utf-8", "surrogateescape").cast<std::string>();
}

void bind_archive(py::module_& module) {
  const auto to_bytes = [](const Archive& self) {
    return py::bytes(without_gil([&] { return self.to_bytes(); }));
  };
  const auto from_bytes = [](const py::bytes& bytes) { return Archive::from_bytes(std::string_view(bytes)); };
  py::class_<Archive>(module, "Archive")
      .def(py::init<>())
      .def("__setitem__", &put_array)
      .def("__getitem__", &get_array)
      .def("__contains__", &Archive::contains)
      .def("copy", [](const Archive& self) { return self; })
      .def("names", &Archive::names)
      .def("put_text", [](Archive& self, const std::string& name,
                          const py::str& text) { self.put_text(name, encode(text)); })
      .def("text", [](const Archive& self, const std::string& name) { return decode(self.text(name)); })
      .def("put_texts",
           [](Archive& self, const std::string& name, const py::iterable& texts) {
             std::vector<std::string> encoded;
             for (const py::handle text : texts) encoded.push_back(encode(text));
             self.put_texts(name, encoded);
           })
      .def("texts",
           [](const Archive& self, const std::string& name) {
             py::list texts;
             for (const std::string& text : self.texts(name)) texts.append(decode(text));
             return texts;
           })
      .def("put_section", &Archive::put_section)
      .def("section", &Archive::section)
      .def("to_bytes", to_bytes)
      .def_static("from_bytes", from_bytes)
      .def("save", &Archive::save, ReleaseGil())
      .def_static("load", &Archive::load, ReleaseGil())
      .def(py::pickle(to_bytes, from_bytes));
  module.attr("FORMAT_VERSION") = kFormatVersion;
}

// Copies of an Execution are made and dropped without the GIL.
std::shared_ptr<py::object> shared(const py::object& function) {
  return {new py::object(function), [](py::object* held) {
            const py::gil_scoped_acquire gil;
            delete held;
          }};
}

// Takes the GIL at most twenty times a second, to hear Ctrl-C, let `check` raise, and report progress.
Execution make_execution(int threads, const py::object& progress, const py::object& check) {
  using Clock = std::chrono::steady_clock;
  return {threads,
          [report = shared(progress), stop = shared(check)](const char* stage, size_t done, size_t total) {
            thread_local Clock::time_point due;
            const bool reports = stage != nullptr && !report->is_none();
            if (Clock::now() < due && !(reports && done == total)) return;
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!stop->is_none()) (*stop)();
            if (reports) (*report)(stage, done, total);
            due = Clock::now() + std::chrono::milliseconds(50);
          }};
}

void bind_execution(py::module_& module) {
  py::class_<Execution>(module, "Execution")
      .def(py::init(&make_execution), "threads"_a = 0, "progress"_a = py::none(), "check"_a = py::none())
      .def_readonly("threads", &Execution::threads);
  module.def("available_threads", &available_threads);
  module.def("simd_levels", &simd_levels);
  module.def("simd_level", &simd_level);
  module.def("set_simd_level", &set_simd_level);
}

py::list to_arrays(const Planes& planes) {
  py::list arrays;
  for (const Plane<float>& plane : planes) arrays.append(to_array(plane));
  return arrays;
}

void bind_images(py::module_& module) {
  module.def(
      "usual_extent",
      [](const ImageView& image) {
        const PixelRange::Extent extent = usual_extent(image);
        return std::pair(extent.low, extent.high);
      },
      ReleaseGil());
  py::class_<PixelRange>(module, "PixelRange")
      .def(py::init<>())
      .def("include", py::overload_cast<const ImageView&>(&PixelRange::include), ReleaseGil())
      .def("merge", py::overload_cast<const PixelRange&>(&PixelRange::include))
      .def(
          "scaling",
          [](const PixelRange& self, const ImageView& image) {
            const Scaling scaling = self.scaling(image);
            return std::pair(scaling.gain, scaling.offset);
          },
          ReleaseGil())
      .def("scaling_of_part",
           [](const PixelRange& self, const ImageView& part) {
             const Scaling scaling = self.scaling(part.type);
             return std::pair(scaling.gain, scaling.offset);
           })
      .def("write", &PixelRange::write)
      .def_static("read", &PixelRange::read)
      .def(py::pickle(
          [](const PixelRange& self) {
            Archive archive;
            self.write(archive, "range");
            return archive;
          },
          [](const Archive& archive) { return PixelRange::read(archive, "range"); }));
  module.def("resample", [](const ImageView& image, const Box& region, int width, int height) {
    return to_arrays(without_gil([&] { return resample(image, region, width, height); }));
  });
  module.attr("MAX_IMAGE_PIXELS") = kMaxImagePixels;
  module.attr("MAX_IMAGE_SIDE") = kMaxImageSide;
  module.attr("MAX_IMAGE_CHANNELS") = kMaxImageChannels;
}

}  // namespace
}  // namespace fernery::bindings

PYBIND11_MODULE(_core, module) {
  using namespace fernery::bindings;
  py::register_exception<fernery::ModelError>(module, "ModelError", PyExc_ValueError).doc() =
      "A model file that is damaged, too new or of another kind.";
  bind_archive(module);
  bind_execution(module);
  bind_images(module);
  for (const Submodule* part = Submodule::first; part != nullptr; part = part->next) {
    py::module_ submodule = module.def_submodule(part->name);
    part->bind(submodule);
  }
}
