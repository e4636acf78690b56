#include "tasks/objects/voxels.hpp"

#include <algorithm>
#include <queue>

#include "fernery/core/error.hpp"

namespace fernery {

void VoxelGrid::check() const {
  require(width > 0 && height > 0 && depth > 0, "a map must have some pixels");
  for (const double step : spacing)
    require(step > 1e-30 && step < 1e30, "a spacing must be a positive number, not ", step);
}

namespace objects {

int32_t regroup(int32_t* numbers, const Voxels& voxels, Span<const int32_t> groups) {
  std::vector<int32_t> renumbered(groups.size(), 0);
  int32_t count = 0;
  for (int32_t& number : Span<int32_t>(numbers, voxels.size())) {
    if (number == 0) continue;
    const int32_t group = groups[number];
    if (group != 0 && renumbered[group] == 0) renumbered[group] = ++count;
    number = renumbered[group];
  }
  return count;
}

int32_t number_parts(int32_t* values, const Voxels& voxels, const Execution& execution) {
  // A part's number is stored negated until all are found, so that it cannot be taken for a value.
  int32_t count = 0;
  std::queue<ptrdiff_t> front;
  voxels.in_order(execution, [&](ptrdiff_t start, const Place&) {
    const int32_t value = values[start];
    if (value <= 0) return;
    const auto reach = [&](ptrdiff_t index) {
      if (values[index] != value) return;
      values[index] = -count;
      front.push(index);
    };
    ++count;
    for (reach(start); !front.empty(); front.pop()) {
      const Place at = voxels.place(front.front());
      for (ptrdiff_t z = std::max(0, at[2] - 1); z < std::min(voxels.depth, at[2] + 2); ++z) {
        for (int y = std::max(0, at[1] - 1); y < std::min(voxels.height, at[1] + 2); ++y) {
          for (int x = std::max(0, at[0] - 1); x < std::min(voxels.width, at[0] + 2); ++x)
            reach((z * voxels.height + y) * voxels.width + x);
        }
      }
    }
  });
  std::transform(values, values + voxels.size(), values, std::negate<>());
  return count;
}

}  // namespace objects
}  // namespace fernery
