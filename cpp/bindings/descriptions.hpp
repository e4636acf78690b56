// Descriptions and windows between NumPy and the core.
#pragma once

#include "convert.hpp"
#include "fernery/features/image_describer.hpp"

namespace fernery::bindings {

/// (bytes, scales, parts), as the fields of Python's Descriptions.
using DescriptionArrays = std::tuple<Array<uint8_t>, Array<float>, std::vector<int32_t>>;

inline DescriptionsView view_of(const DescriptionArrays& arrays) {
  const auto& [bytes, scales, parts] = arrays;
  require(bytes.ndim() == 2, "descriptions must have two axes");
  const DescriptionsView view = {static_cast<size_t>(bytes.shape(0)), parts, bytes.data(), scales.data()};
  require(view.length() == static_cast<size_t>(bytes.shape(1)) &&
              view.rows * parts.size() == static_cast<size_t>(scales.size()),
          "the descriptions' bytes, scales and parts do not agree");
  return view;
}

inline py::tuple to_arrays(Descriptions described) {
  const py::ssize_t rows = described.rows, length = described.view().length(), parts = described.parts.size();
  return py::make_tuple(to_array(std::move(described.bytes), {rows, length}),
                        to_array(std::move(described.scales), {rows, parts}), described.parts);
}

/// From rows of (x0, y0, x1, y1), with or without an angle.
inline std::vector<RelativeWindow> windows_of(const Array<float>& rows) {
  require(rows.ndim() == 2 && (rows.shape(1) == 4 || rows.shape(1) == 5),
          "windows must be rows of 4 or 5 numbers");
  std::vector<RelativeWindow> windows;
  for (py::ssize_t i = 0; i < rows.shape(0); ++i) {
    const float* row = rows.data(i);
    windows.push_back({{row[0], row[1], row[2], row[3]}, rows.shape(1) == 5 ? row[4] : 0});
  }
  return windows;
}

}  // namespace fernery::bindings
