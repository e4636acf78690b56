// Keypoints, and the kernels that align a patch and match edges.
#include "convert.hpp"
#include "fernery/features/keypoints.hpp"
#include "tasks/planar/alignment_kernels.hpp"
#include "tasks/planar/edge_kernels.hpp"

namespace fernery::planar {
namespace {

using bindings::to_array;

Grey grey_of(const ImageView& image) {
  Grey grey;
  to_grey_bytes(image, {}, grey);
  return grey;
}

// A prepared patch's xx, xy, yy and deviation, and then its four products with the window at (x, y).
std::array<float, 8> patch_sums(const std::vector<float>& samples, const ImageView& image, float x, float y) {
  require(samples.size() == size_t{kBorderedSide} * kBorderedSide, "the patch has the wrong size");
  require(x >= 0 && y >= 0 && x < image.width - kAlignedSide && y < image.height - kAlignedSide,
          "the window is outside the image");
  const Grey grey = grey_of(image);
  AlignedPatch patch = {};
  FERNERY_DISPATCH(prepare_patch)(samples.data(), patch);
  const auto [values, across, down, norm] = FERNERY_DISPATCH(patch_products)(patch, grey, x, y);
  return {patch.xx, patch.xy, patch.yy, patch.deviation, values, across, down, norm};
}

// Both tables have edge_row::count rows.
auto probe_edges(const std::vector<std::vector<float>>& rows, const std::array<float, 9>& homography,
                 const ImageView& image) {
  Plane<float> edges(static_cast<int>(rows.at(0).size()), edge_row::count, 0), seen = edges;
  for (int row = 0; row < edges.height(); ++row)
    std::copy_n(rows.at(row).begin(), edges.width(), edges.row(row));
  FERNERY_DISPATCH(probe_edges)(edges, edges.width(), homography, grey_of(image), seen);
  return to_array(seen);
}

// The maps of all but the image's outer two pixels, one below another, with the zeros past each row.
auto edge_responses(const ImageView& image, float faint) {
  const IntBox box = {2, 2, image.width - 2, image.height - 2};
  Grey maps(box.width() + kVectorBytes / 4, box.height() * kDirections * 3 / 2, 0);
  FERNERY_DISPATCH(edge_responses)(grey_of(image), box, faint, true, maps.row(0), maps.stride(),
                                   maps.stride() * box.height());
  return to_array(maps);
}

auto best_templates(const std::vector<uint8_t>& responses, int width, const std::vector<int32_t>& offsets,
                    int length) {
  Plane<int16_t> best(round_up(width, kVectorBytes), 2, 0);
  FERNERY_DISPATCH(best_templates)(responses.data(), width, offsets, length, best.row(0), best.row(1));
  return to_array(best);
}

}  // namespace

FERNERY_BIND(planar) {
  module.def("probe_edges", &probe_edges);
  module.def("edge_responses", &edge_responses);
  module.def("best_templates", &best_templates);
  module.def("patch_sums", &patch_sums);
  module.def("find_keypoints", [](const ImageView& image, float area) {
    require(area >= 1, "the area must be at least 1");
    const Grey grey = grey_of(image);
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
