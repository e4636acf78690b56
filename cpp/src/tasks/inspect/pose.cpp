#include "tasks/inspect/pose.hpp"

#include <cmath>
#include <numeric>

#include "fernery/core/error.hpp"
#include "fernery/core/resample.hpp"
#include "tasks/inspect/kernels.hpp"

namespace fernery::inspection {

Pose Pose::inverse() const {
  const float cos = std::cos(radians), sin = std::sin(radians);
  return {-cos * x - sin * y, sin * x - cos * y, -radians};
}

Plane<float> bring_to_rest(const Plane<float>& plane, Pose pose) {
  require(std::min(plane.width(), plane.height()) >= 2, "a plane must be at least 2 x 2 to be moved");
  Plane<float> moved(plane.width(), plane.height());
  Buffer<float> xs(moved.stride()), ys(moved.stride());
  std::iota(xs.begin(), xs.end(), (1.F - plane.width()) / 2);
  for (int y = 0; y < plane.height(); ++y) {
    std::fill(ys.begin(), ys.end(), y + (1.F - plane.height()) / 2);
    FERNERY_DISPATCH(sample_posed)(plane, pose, xs.data(), ys.data(), xs.size(), moved.row(y));
  }
  return moved;
}

Plane<float> about_centre(const Plane<float>& plane, float spacing, int width, int height) {
  const Box region =
      Box::around(plane.width() / 2.F, plane.height() / 2.F, width * spacing, height * spacing);
  return std::move(resample(plane.view(), region, width, height)[0]);
}

}  // namespace fernery::inspection
