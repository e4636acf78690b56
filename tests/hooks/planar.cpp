// Keypoints, and the kernels that align a patch.
#include "convert.hpp"
#include "fernery/features/keypoints.hpp"
#include "tasks/planar/alignment_kernels.hpp"

namespace fernery::planar {
namespace {

using bindings::to_array;

// A prepared patch's xx, xy, yy and deviation, and then its four products with the window at (x, y).
std::array<float, 8> patch_sums(const std::vector<float>& samples, const ImageView& image, float x, float y) {
  require(samples.size() == size_t{kBorderedSide} * kBorderedSide, "the patch has the wrong size");
  require(x >= 0 && y >= 0 && x < image.width - kAlignedSide && y < image.height - kAlignedSide,
          "the window is outside the image");
  Grey grey;
  to_grey_bytes(image, {}, grey);
  AlignedPatch patch = {};
  FERNERY_DISPATCH(prepare_patch)(samples.data(), patch);
  const auto [values, across, down, norm] = FERNERY_DISPATCH(patch_products)(patch, grey, x, y);
  return {patch.xx, patch.xy, patch.yy, patch.deviation, values, across, down, norm};
}

}  // namespace

FERNERY_BIND(planar) {
  module.def("patch_sums", &patch_sums);
  module.def("find_keypoints", [](const ImageView& image, float area) {
    require(area >= 1, "the area must be at least 1");
    Grey grey;
    to_grey_bytes(image, {}, grey);
    std::vector<Keypoint> keypoints = find_keypoints(grey, area);
    orient_keypoints(grey, keypoints);
    Plane<uint8_t> patches;
    sample_keypoints(grey, keypoints, patches);
    std::vector<float> values;
    for (const auto& [x, y, cos, sin] : keypoints) values.insert(values.end(), {x, y, cos, sin});
    return py::make_tuple(to_array(std::move(values)), to_array(patches));
  });
}

}  // namespace fernery::planar
