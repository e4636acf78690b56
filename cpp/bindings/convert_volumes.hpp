// Python's volumes as the core's.
#pragma once

#include "convert.hpp"
#include "fernery/core/volume.hpp"

namespace pybind11::detail {

/// A fernery.io.volumes.Volume, whose slices are read, under the GIL, as the core asks for them.
template <>
struct type_caster<fernery::Volume> {
  PYBIND11_TYPE_CASTER(fernery::Volume, const_name("fernery.io.volumes.Volume"));

  bool load(handle source, bool) {
    if (!hasattr(source, "read")) return false;
    const auto [depth, height, width] = source.attr("shape").cast<std::array<int, 3>>();
    value.width = width;
    value.height = height;
    value.depth = depth;
    value.gap = source.attr("gap").cast<double>();
    value.read = [source, this](int z) {
      const gil_scoped_acquire held;
      const loader_life_support own;  // or else the whole call would keep every slice
      slice_ = source.attr("read")(z);
      return slice_.cast<fernery::ImageView>();
    };
    value.check();
    return true;
  }

 private:
  object slice_;  // the last that was read
};

}  // namespace pybind11::detail
