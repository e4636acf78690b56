#include "convert.hpp"
#include "fernery/features/patches.hpp"
#include "fernery/learn/pixel_pairs.hpp"

using namespace fernery;
using namespace fernery::bindings;

namespace {

Grey grey_of(const ImageView& image, Scaling scaling = {}) {
  Grey grey;
  to_grey_bytes(image, scaling, grey);
  return grey;
}

template <class... Arguments, class Filter>
auto filtered_by(Filter filter) {
  return [filter](const ImageView& image, Arguments... arguments) {
    Grey output;
    filter(grey_of(image), arguments..., output);
    return to_array(output);
  };
}

}  // namespace

FERNERY_BIND(grey) {
  module.def("to_grey_bytes", [](const ImageView& image, float gain, float offset) {
    return to_array(grey_of(image, {gain, offset}));
  });
  module.def("smooth", filtered_by<int>(static_cast<void (*)(const Grey&, int, Grey&)>(smooth)));
  module.def("halve", filtered_by<>(halve));
  module.def("shrink", filtered_by<float>(shrink));
  module.def(
      "sample_patch", [](const ImageView& image, std::array<float, 6> g, uint16_t width, uint16_t height) {
        Buffer<float> patch(size_t{width} * height);
        sample_patch(grey_of(image), {g[0], g[1], g[2], g[3], g[4], g[5]}, width, height, patch.data());
        return to_array(std::move(patch), {height, width});
      });
  module.def("top_row_codes", [](const ImageView& image, int ferns, int bits, int side) {
    const Grey grey = grey_of(image);
    require(side <= std::min(grey.width(), grey.height()), "the image is smaller than a patch");
    Random random(0);
    const PixelPairs tests(ferns, bits, side, side, 0.25F, random);
    const int count = grey.width() - side + 1;
    Plane<uint16_t> codes(round_up(count, kVectorBytes), ferns, 0);
    tests.adjacent_codes(grey.row(0), count, tests.offsets(grey.stride()), codes.row(0), codes.stride());
    return py::make_tuple(to_array(tests.offsets(side)), to_array(codes));
  });
}
