#include "tasks/objects/hills.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

namespace fernery::objects {
namespace {

// Until a voxel has its number, it holds ~(the face by which it climbs), or this.
constexpr int32_t kLevel = ~kFaces;

void point_uphill(const Relief* relief, const Voxels& voxels, int32_t* ways, const Execution& execution) {
  std::array<float, kFaces> per_length;
  for (int face = 0; face < kFaces; ++face)
    per_length[face] = static_cast<float>(1 / voxels.spacing[face / 2]);
  voxels.for_each(execution, [&](ptrdiff_t i, const Place& at) {
    ways[i] = 0;
    if (relief[i].height == 0) return;
    int32_t way = kLevel;
    float steepest = 0;
    voxels.around(i, at, [&](ptrdiff_t next, int face) {
      const float slope = static_cast<float>(relief[next].height - relief[i].height) * per_length[face];
      way = slope > steepest ? ~face : way;
      steepest = std::max(steepest, slope);
    });
    ways[i] = way;
  });
}

void cross_plateaus(const Relief* relief, const Voxels& voxels, int32_t* ways, const Execution& execution) {
  std::queue<std::pair<ptrdiff_t, int>> front;  // a level voxel, and its face towards an exit
  voxels.in_order(execution, [&](ptrdiff_t i, const Place& at) {
    if (ways[i] != kLevel) return;
    voxels.around(i, at, [&](ptrdiff_t next, int face) {
      if (relief[next].height == relief[i].height && ways[next] != kLevel) front.emplace(i, face);
    });
  });
  for (; !front.empty(); front.pop()) {
    const auto [i, way] = front.front();
    if (ways[i] != kLevel) continue;
    ways[i] = ~way;
    // Two level neighbours are of one height, or the lower could climb.
    voxels.around(i, voxels.place(i), [&](ptrdiff_t next, int face) {
      if (ways[next] == kLevel) front.emplace(next, face ^ 1);
    });
  }
}

// Turns the ways into numbers, and returns the height of each number's summit.
std::vector<uint8_t> climb(const Relief* relief, const Voxels& voxels, int32_t* ways,
                           const Execution& execution) {
  std::vector<uint8_t> summits = {0};
  std::queue<ptrdiff_t> front;
  const auto claim = [&](ptrdiff_t i, int = 0) {
    if (ways[i] != kLevel) return;
    ways[i] = static_cast<int32_t>(summits.size() - 1);
    front.push(i);
  };
  voxels.in_order(execution, [&](ptrdiff_t start, const Place&) {
    if (ways[start] >= 0) return;
    ptrdiff_t end = start;
    while (ways[end] < 0 && ways[end] != kLevel) end += voxels.offsets[~ways[end]];
    if (ways[end] == kLevel) {
      summits.push_back(relief[end].height);
      for (claim(end); !front.empty(); front.pop())
        voxels.around(front.front(), voxels.place(front.front()), claim);
    }
    for (ptrdiff_t i = start; ways[i] < 0;) i += voxels.offsets[~std::exchange(ways[i], ways[end])];
  });
  return summits;
}

}  // namespace

int32_t number_hills(const Relief* relief, const Voxels& voxels, int least_rise, int32_t* numbers,
                     const Execution& execution) {
  point_uphill(relief, voxels, numbers, execution);
  cross_plateaus(relief, voxels, numbers, execution);
  const std::vector<uint8_t> summits = climb(relief, voxels, numbers, execution);
  const auto is_slight = [&](int32_t a, int32_t b, int pass) {
    return std::min(summits[a], summits[b]) - pass <= least_rise;
  };

  // Joining only raises summits, so a pass that is not slight now never will be.
  std::array<std::vector<std::pair<int32_t, int32_t>>, 256> passes;  // by height
  voxels.in_order(execution, [&](ptrdiff_t i, const Place& at) {
    if (numbers[i] == 0) return;
    voxels.around(i, at, [&](ptrdiff_t next, int) {
      if (numbers[next] <= numbers[i]) return;
      const int pass = std::min(relief[i].height, relief[next].height);
      if (is_slight(numbers[i], numbers[next], pass)) passes[pass].emplace_back(numbers[i], numbers[next]);
    });
  });
  std::vector<int32_t> higher(summits.size());
  std::iota(higher.begin(), higher.end(), 0);
  const auto highest = [&](int32_t hill) {
    while (higher[hill] != hill) hill = higher[hill] = higher[higher[hill]];
    return hill;
  };
  for (int pass = UINT8_MAX; pass > 0; --pass) {
    for (const auto& [first, second] : passes[pass]) {
      int32_t a = highest(first), b = highest(second);
      if (std::pair(summits[a], -a) < std::pair(summits[b], -b)) std::swap(a, b);
      if (is_slight(a, b, pass)) higher[b] = a;
    }
  }
  for (size_t hill = 0; hill < higher.size(); ++hill) higher[hill] = highest(static_cast<int32_t>(hill));
  return regroup(numbers, voxels, higher);
}

}  // namespace fernery::objects
