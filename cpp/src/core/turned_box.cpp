#include "fernery/core/turned_box.hpp"

#include "core/turning.hpp"

namespace fernery {

Quad TurnedBox::corners() const { return Turn::about(box, angle).corners(box); }

Box TurnedBox::hull() const { return angle == 0 ? box : fernery::hull(corners()); }

// Sutherland and Hodgman's clipping of one by each side of the other, and then the shoelace formula.
float shared_area(const Quad& a, const Quad& b) {
  struct Corner {
    double x, y;
  };
  // A cut adds one corner to a convex shape, and never more than doubles those of another.
  std::array<Corner, 64> lists[2];
  Corner *shape = lists[0].data(), *kept = lists[1].data();
  int count = 0;
  for (const auto& [x, y] : a) shape[count++] = {double{x} - b[0][0], double{y} - b[0][1]};
  for (int side = 0; side < 4; ++side) {
    const Corner start = {double{b[side][0]} - b[0][0], double{b[side][1]} - b[0][1]};
    const Corner along = {double{b[(side + 1) % 4][0]} - b[side][0],
                          double{b[(side + 1) % 4][1]} - b[side][1]};
    const auto depth = [&](Corner p) { return along.x * (p.y - start.y) - along.y * (p.x - start.x); };
    int left = 0;
    for (int i = 0; i < count; ++i) {
      const Corner p = shape[i], q = shape[(i + 1) % count];
      const double from = depth(p), to = depth(q);
      if (from >= 0) kept[left++] = p;
      if (from * to < 0) {
        const double share = from / (from - to);
        kept[left++] = {p.x + share * (q.x - p.x), p.y + share * (q.y - p.y)};
      }
    }
    std::swap(shape, kept);
    count = left;
  }
  double twice = 0;
  for (int i = 0; i < count; ++i)
    twice += shape[i].x * shape[(i + 1) % count].y - shape[i].y * shape[(i + 1) % count].x;
  return static_cast<float>(std::max(twice, 0.0) / 2);
}

float shared_area(const TurnedBox& a, const TurnedBox& b) {
  if (a.angle == 0 && b.angle == 0) return intersection(a.box, b.box).area();
  const float reach = (a.box.width() + a.box.height() + b.box.width() + b.box.height()) / 2;
  if (a.box.empty() || b.box.empty() || std::abs(a.box.centre_x() - b.box.centre_x()) > reach ||
      std::abs(a.box.centre_y() - b.box.centre_y()) > reach)
    return 0;
  return shared_area(a.corners(), b.corners());
}

float iou(const TurnedBox& a, const TurnedBox& b) {
  const float shared = shared_area(a, b);
  return shared > 0 ? shared / (a.box.area() + b.box.area() - shared) : 0;
}

}  // namespace fernery
