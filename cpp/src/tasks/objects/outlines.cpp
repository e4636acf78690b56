// Follows the pixels' edges with the object on the right. Where an object touches itself at a corner, the
// path crosses over, so that what it encloses is a hole of its own and no outline touches itself.
#include <algorithm>

#include "fernery/tasks/object_measures.hpp"

namespace fernery {

std::vector<ObjectOutline> outline_objects(const int32_t* map, int width, int height) {
  const VoxelGrid grid = {width, height};
  grid.check();
  const auto number_at = [&](int x, int y) {
    return x < 0 || y < 0 || x >= width || y >= height ? 0 : map[ptrdiff_t{y} * width + x];
  };
  std::vector<bool> followed(grid.size());  // each pixel's top edge
  const auto follow = [&](int start_x, int start_y) {
    ObjectOutline outline = {number_at(start_x, start_y), false, {}};
    int x = start_x, y = start_y, dx = 1, dy = 0, right_turns = 0;
    do {
      if (dx == 1) followed[ptrdiff_t{y} * width + x] = true;
      x += dx, y += dy;
      // Whether the pixel ahead, on the right (1) or on the left (-1), is the object's.
      const auto is_ahead = [&](int side) {
        return number_at(x + (dx - side * dy - 1) / 2, y + (dy + side * dx - 1) / 2) == outline.number;
      };
      const int turn = is_ahead(-1) ? -1 : is_ahead(1) ? 0 : 1;
      if (turn == 0) continue;
      outline.corners.push_back({x, y});
      dx = -turn * std::exchange(dy, turn * dx);
      right_turns += turn;
    } while (x != start_x || y != start_y || dx != 1);
    outline.is_hole = right_turns < 0;
    return outline;
  };
  std::vector<ObjectOutline> outlines;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int32_t number = number_at(x, y);
      if (number > 0 && number_at(x, y - 1) != number && !followed[ptrdiff_t{y} * width + x])
        outlines.push_back(follow(x, y));
    }
  }
  std::stable_sort(outlines.begin(), outlines.end(),
                   [](const auto& a, const auto& b) { return a.number < b.number; });
  return outlines;
}

}  // namespace fernery
