#include "tasks/track/frame.hpp"

#include <array>
#include <cstring>

#include "fernery/core/error.hpp"

namespace fernery::track {
namespace {

// Bilinear samples are then 0.83 to 1.67 of a level's pixels apart: little blur and little aliasing.
constexpr float kLevelBias = 1.2F;

template <class Pixel>
void read_nearest(const ImageView image, const PatchGrid grid, const std::array<Plane<float>*, 3>& planes) {
  const float right = image.width - 1, bottom = image.height - 1;
  const int columns = planes[0]->width();
  std::vector<int> xs(columns), ys(columns);
  for (int v = 0; v < planes[0]->height(); ++v) {
    const float x = grid.x + 0.5F + grid.xv * v, y = grid.y + 0.5F + grid.yv * v;
    for (int u = 0; u < columns; ++u) {
      xs[u] = static_cast<int>(std::min(right, std::max(0.F, x + grid.xu * u)));
      ys[u] = static_cast<int>(std::min(bottom, std::max(0.F, y + grid.yu * u)));
    }
    const std::array<float*, 3> rows = {planes[0]->row(v), planes[1]->row(v), planes[2]->row(v)};
    for (int u = 0; u < columns; ++u) {
      const uint8_t* pixel = image.address(xs[u], ys[u]);
      for (int channel = 0; channel < 3; ++channel) {
        Pixel value;
        std::memcpy(&value, pixel + channel * image.channel_stride, sizeof value);
        rows[channel][u] = value;
      }
    }
  }
}

}  // namespace

Frame::Frame(const ImageView& first, const Box& target) : image_(first) {
  PixelRange::measure(first);  // refuses NaN, which metering could not sort
  expose_for(target);
  assign(first);
}

void Frame::assign(const ImageView& image) {
  PixelRange::measure(image);
  require(image.width == image_.width && image.height == image_.height, "the frame is ", image.width, " x ",
          image.height, " pixels, but the first was ", image_.width, " x ", image_.height,
          "; call init to start at another size");
  require(image.type == image_.type, "the frame's pixels are of another type than the first frame's");
  image_ = image;
  scaling_ = exposure_.adapt(image);
  size_t count = 1;
  for (int side = std::min(image.width, image.height); side >= 16; side /= 2) ++count;
  levels_.resize(count);
  to_grey_bytes(image, scaling_, levels_[0]);
  for (size_t level = 1; level < count; ++level) halve(levels_[level - 1], levels_[level]);
}

int Frame::level_for(float spacing) const {
  return std::clamp(std::ilogb(spacing * kLevelBias), 0, static_cast<int>(levels_.size()) - 1);
}

ColourPatch Frame::colours(const Pose& region, int columns, int rows) const {
  ColourPatch patch = {{columns, rows, 0}, {columns, rows, 0}, {columns, rows, 0}};
  const bool grey = image_.channels != 3;
  ImageView source = grey ? levels_[0].view() : image_;
  if (grey) source.channel_stride = 0;
  const auto read = source.type == PixelType::uint8    ? read_nearest<uint8_t>
                    : source.type == PixelType::uint16 ? read_nearest<uint16_t>
                                                       : read_nearest<float>;
  read(source, region.grid(columns, rows), {&patch.red_green, &patch.yellow_blue, &patch.brightness});
  const Scaling scaling = grey ? Scaling{} : scaling_;
  FERNERY_DISPATCH(to_hues)(patch.red_green.row(0), patch.yellow_blue.row(0), patch.brightness.row(0),
                            static_cast<int>(patch.brightness.stride()) * rows, scaling.gain, scaling.offset);
  return patch;
}

}  // namespace fernery::track
