// HOG.
#include "convert.hpp"
#include "fernery/core/resample.hpp"
#include "fernery/features/hog.hpp"

using namespace fernery;
using namespace fernery::bindings;

FERNERY_BIND(gradients) {
  module.def("hog", [](const ImageView& image, int cell) {
    Hog cells = without_gil([&] { return hog(to_planes(image, PixelRange().scaling(image)), cell); });
    return to_array(std::move(cells.values), {cells.rows, cells.columns, kHogValues});
  });
}
