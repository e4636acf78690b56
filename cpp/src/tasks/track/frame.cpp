#include "tasks/track/frame.hpp"

#include <cstring>

#include "features/opponent_colours.hpp"
#include "fernery/core/error.hpp"

namespace fernery::track {
namespace {

// Bilinear samples are then 0.83 to 1.67 of a level's pixels apart: little blur and little aliasing.
constexpr float kLevelBias = 1.2F;
constexpr float kColourWeight = 2.5F, kDarkness = 60;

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

template <class Pixel>
void Frame::colours_of(const Pose& region, int columns, int rows, float* values, int stride) const {
  const PatchGrid grid = region.grid(columns, rows);
  const float right = image_.width - 1, bottom = image_.height - 1;
  for (int v = 0; v < rows; ++v) {
    for (int u = 0; u < columns; ++u, values += stride) {
      const float x = std::clamp(grid.x + 0.5F + grid.xu * u + grid.xv * v, 0.F, right);
      const float y = std::clamp(grid.y + 0.5F + grid.yu * u + grid.yv * v, 0.F, bottom);
      const uint8_t* pixel = image_.address(static_cast<int>(x), static_cast<int>(y));
      const auto channel = [&](int c) {
        Pixel value;
        std::memcpy(&value, pixel + c * image_.channel_stride, sizeof value);
        return std::clamp(value * scaling_.gain + scaling_.offset, 0.F, 255.F);
      };
      const float red = channel(0), green = channel(1), blue = channel(2);
      const auto colour = chromaticities(red, green, blue, red + green + blue, kColourWeight, kDarkness);
      values[0] = colour.red_green;
      values[1] = colour.yellow_blue;
    }
  }
}

void Frame::colours(const Pose& region, int columns, int rows, float* values, int stride) const {
  if (image_.channels != 3) return;
  if (image_.type == PixelType::uint8) return colours_of<uint8_t>(region, columns, rows, values, stride);
  if (image_.type == PixelType::uint16) return colours_of<uint16_t>(region, columns, rows, values, stride);
  colours_of<float>(region, columns, rows, values, stride);
}

}  // namespace fernery::track
