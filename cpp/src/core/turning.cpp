#include "core/turning.hpp"

#include "fernery/core/resample.hpp"

namespace fernery {

Box hull(const Quad& corners) {
  Box box = {corners[0][0], corners[0][1], corners[0][0], corners[0][1]};
  for (const auto& [x, y] : corners)
    box = {std::min(box.x0, x), std::min(box.y0, y), std::max(box.x1, x), std::max(box.y1, y)};
  return box;
}

Turn Turn::about(const Box& box, float angle) {
  const double cos = std::cos(angle / kDegreesInRadian), sin = std::sin(angle / kDegreesInRadian);
  const double x = box.centre_x(), y = box.centre_y();
  return {angle, cos, sin, x - (cos * x - sin * y), y - (sin * x + cos * y)};
}

Quad Turn::corners(const Box& box) const {
  const Turn& turn = *this;
  return {turn(box.x0, box.y0), turn(box.x1, box.y0), turn(box.x1, box.y1), turn(box.x0, box.y1)};
}

TurnedBox Turn::place(const Box& box) const {
  if (angle == 0) return {box, 0};
  const auto [x, y] = (*this)(box.centre_x(), box.centre_y());
  return {Box::around(x, y, box.width(), box.height()), angle};
}

void resample_turned(const ImageView& image, Scaling scaling, const Turn& turn, const Box& region, int width,
                     int height, uint8_t* bytes) {
  require(!region.empty() && width > 0 && height > 0, "cannot resize an empty region");
  const size_t length = static_cast<size_t>(width) * image.channels;
  if (turn.angle == 0 && width > 1 && height > 1) {
    const Planes planes = resample(image, region, width, height, scaling);
    for (int y = 0; y < height; ++y)
      FERNERY_DISPATCH(read_along)(planes, 0, y, 1, 0, width, bytes + y * length);
    return;
  }
  const double across = double{region.width()} / width, down = double{region.height()} / height;
  const double step = std::max({1.0, std::min(across, down), std::max(across, down) / 2});
  // The shrunk pixels that the region touches, along one axis.
  const auto touched = [&](double from, double to, int extent) {
    const double whole = std::max(2.0, std::ceil(extent / step));
    const double first = std::clamp(std::floor(from / step) - 1, 0.0, whole - 2);
    return std::pair(first, std::clamp(std::ceil(to / step) + 1, first + 2, whole));
  };
  const Box reach = hull(turn.corners(region));
  const auto [left, right] = touched(reach.x0, reach.x1, image.width);
  const auto [top, bottom] = touched(reach.y0, reach.y1, image.height);
  const auto place = [&](double at) { return static_cast<float>(at * step); };
  const Planes planes = resample(image, {place(left), place(top), place(right), place(bottom)},
                                 static_cast<int>(right - left), static_cast<int>(bottom - top), scaling);
  for (int row = 0; row < height; ++row) {
    const auto [x, y] = turn(region.x0 + across / 2, region.y0 + (row + 0.5) * down);
    FERNERY_DISPATCH(read_along)(planes, x / step - left - 0.5, y / step - top - 0.5,
                                 turn.cos * across / step, turn.sin * across / step, width,
                                 bytes + row * length);
  }
}

}  // namespace fernery
