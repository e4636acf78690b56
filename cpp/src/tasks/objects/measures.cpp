// The measures are those of scikit-image's regionprops. The perimeter runs through the centres of an object's
// outermost pixels (Benkrid and Crookes, 2000). A surface is two thirds of its voxels' open faces, which is
// right on average over directions (Cauchy's formula).
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "fernery/core/error.hpp"
#include "tasks/objects/moments.hpp"

namespace fernery {

using namespace objects;

namespace {

// The area of a voxel's faces that its object does not share.
double open_area(const int32_t* map, const Voxels& voxels, ptrdiff_t i, const Place& at) {
  double area = 0;
  for (int face = 0; face < voxels.faces(); ++face) {
    if (!voxels.has_neighbour(at, face) || map[i + voxels.offsets[face]] != map[i])
      area += voxels.face_area(face);
  }
  return area;
}

// An outermost pixel's share of the perimeter, by which of its neighbours are outermost too.
double perimeter_at(const int32_t* map, const Voxels& voxels, ptrdiff_t i, const Place& at) {
  int sides = 0, corners = 0;
  double side_lengths = 0;
  for (int y = std::max(0, at[1] - 1); y < std::min(voxels.height, at[1] + 2); ++y) {
    for (int x = std::max(0, at[0] - 1); x < std::min(voxels.width, at[0] + 2); ++x) {
      const ptrdiff_t next = ptrdiff_t{y} * voxels.width + x;
      if (next == i || map[next] != map[i] || open_area(map, voxels, next, {x, y, 0}) == 0) continue;
      if (x != at[0] && y != at[1]) {
        ++corners;
      } else {
        ++sides, side_lengths += voxels.spacing[x != at[0] ? 0 : 1];
      }
    }
  }
  const double diagonal = std::hypot(voxels.spacing[0], voxels.spacing[1]);
  if ((sides == 2 || sides == 3) && corners <= 2) return side_lengths / sides;
  if ((sides == 0 && corners == 2) || (sides == 1 && corners == 3)) return diagonal;
  return sides == 1 && (corners == 1 || corners == 2) ? (side_lengths + diagonal) / 2 : 0;
}

void finish(ObjectMeasures& object, const Moments& moments, const Voxels& voxels) {
  const std::array<double, 3> variances = moments.variances(voxels);
  for (int axis = 0; axis < voxels.dimensions(); ++axis) {
    object.centre[axis] = moments.mean(axis) * voxels.spacing[axis];
    object.axes[axis] = 2 * std::sqrt((voxels.dimensions() + 2) * variances[axis]);
    object.touches_edge |= object.low[axis] == 0 || object.high[axis] == voxels.extents[axis];
  }
  object.size = moments.count() * voxels.unit();
  object.angle = moments.angle(voxels);
  for (const double total : object.totals) object.means.push_back(total / moments.count());
}

}  // namespace

std::vector<ObjectMeasures> measure_objects(const int32_t* map, const VoxelGrid& grid,
                                            Span<const ImageView> slices) {
  const Voxels voxels(grid);
  const ptrdiff_t channels = slices.empty() ? 0 : slices[0].channels;
  require(slices.empty() || slices.size() == static_cast<size_t>(grid.depth), "each slice needs an image");
  for (const ImageView& slice : slices) {
    slice.check();
    require(slice.width == grid.width && slice.height == grid.height && slice.channels == channels,
            "the map is ", grid.width, " x ", grid.height, " pixels, but its image is ", slice.width, " x ",
            slice.height);
  }
  std::vector<ObjectMeasures> objects;
  std::vector<Moments> moments;
  std::unordered_map<int32_t, size_t> entries;
  Buffer<float> values(grid.width * channels);
  size_t entry = 0;
  voxels.in_order({}, [&](ptrdiff_t i, const Place& at) {
    if (at[0] == 0 && channels > 0) slices[at[2]].read_row(at[1], values.data());
    if (map[i] <= 0) return;
    if (objects.empty() || objects[entry].number != map[i]) {
      entry = entries.try_emplace(map[i], objects.size()).first->second;
      if (entry == objects.size()) {
        ObjectMeasures& added = objects.emplace_back();
        added.number = map[i], added.low = at;
        added.totals.resize(channels);
        moments.emplace_back();
      }
    }
    ObjectMeasures& object = objects[entry];
    moments[entry].add(at);
    for (int axis = 0; axis < 3; ++axis) {
      object.low[axis] = std::min(object.low[axis], at[axis]);
      object.high[axis] = std::max(object.high[axis], at[axis] + 1);
    }
    for (ptrdiff_t c = 0; c < channels; ++c) object.totals[c] += values[at[0] * channels + c];
    if (const double open = open_area(map, voxels, i, at); open > 0)
      object.boundary += grid.depth > 1 ? open * 2 / 3 : perimeter_at(map, voxels, i, at);
  });
  for (size_t k = 0; k < objects.size(); ++k) finish(objects[k], moments[k], voxels);
  std::sort(objects.begin(), objects.end(), [](const auto& a, const auto& b) { return a.number < b.number; });
  return objects;
}

}  // namespace fernery
