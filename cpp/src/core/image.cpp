#include "fernery/core/image.hpp"

#include <cmath>
#include <cstring>

#include "core/pixel_kernels.hpp"
#include "fernery/core/error.hpp"

namespace fernery {
namespace {

template <class T>
void read_strided(const ImageView& image, int y, float* values) {
  for (int x = 0; x < image.width; ++x) {
    for (int c = 0; c < image.channels; ++c) {
      T value;
      std::memcpy(&value, image.address(x, y, c), sizeof value);
      *values++ = value;
    }
  }
}

bool rows_are_packed(const ImageView& image, ptrdiff_t value_bytes) {
  return image.pixel_stride == value_bytes * image.channels &&
         (image.channels == 1 || image.channel_stride == value_bytes);
}

}  // namespace

ImageView ImageView::crop(int x, int y, int crop_width, int crop_height) const {
  ImageView part = *this;
  part.data = address(x, y);
  part.width = crop_width;
  part.height = crop_height;
  return part;
}

void ImageView::check() const {
  require(data != nullptr && width > 0 && height > 0 && channels > 0, "the image is empty (", width, " x ",
          height, " pixels, ", channels, " channels)");
  require(int64_t{width} * height <= kMaxImagePixels && std::max(width, height) <= kMaxImageSide,
          "the image is ", width, " x ", height, " pixels; the limit is ", kMaxImagePixels, " pixels and ",
          kMaxImageSide, " a side");
  require(channels <= kMaxImageChannels, "the image has ", channels, " channels; the limit is ",
          kMaxImageChannels);
}

void ImageView::read_row(int y, float* values) const {
  const size_t count = static_cast<size_t>(width) * channels;
  switch (type) {
    case PixelType::uint8:
      if (rows_are_packed(*this, 1)) return FERNERY_DISPATCH(widen_bytes)(address(0, y), count, values);
      return read_strided<uint8_t>(*this, y, values);
    case PixelType::uint16:
      if (rows_are_packed(*this, 2)) return FERNERY_DISPATCH(widen_words)(address(0, y), count, values);
      return read_strided<uint16_t>(*this, y, values);
    case PixelType::float32:
      if (rows_are_packed(*this, 4))
        std::memcpy(values, address(0, y), count * sizeof(float));
      else
        read_strided<float>(*this, y, values);
      // The ends of the type mark missing data, and would overflow any sum. Infinity stays, as NaN.
      for (size_t i = 0; i < count; ++i) values[i] *= std::abs(values[i]) < 1e30F ? 1.F : 0.F;
  }
}

}  // namespace fernery
