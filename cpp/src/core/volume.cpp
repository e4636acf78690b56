#include "fernery/core/volume.hpp"

#include <cmath>

#include "fernery/core/error.hpp"

namespace fernery {

Volume::Volume(const ImageView& image)
    : width(image.width), height(image.height), depth(1), read([image](int) { return image; }) {
  image.check();
}

void Volume::check() const {
  const auto is_side = [](int side) { return side > 0 && side <= kMaxImageSide; };
  require(read != nullptr && is_side(width) && is_side(height) && is_side(depth),
          "each side of a volume must be 1 to ", kMaxImageSide, " voxels, but it is ", width, " x ", height,
          " x ", depth);
  require(std::isfinite(gap) && gap >= 0, "the gap between slices must be a distance, not ", gap);
}

ImageView Volume::slice(int z) const {
  const ImageView image = read(z);
  image.check();
  require(image.width == width && image.height == height, "slice ", z + 1, " is ", image.width, " x ",
          image.height, " pixels, but the volume's are ", width, " x ", height);
  return image;
}

}  // namespace fernery
