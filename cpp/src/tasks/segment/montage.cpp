#include "tasks/segment/montage.hpp"

#include <cmath>
#include <cstring>

#include "fernery/core/error.hpp"

namespace fernery::segment {
namespace {

constexpr int64_t kMostValues = 1 << 22;
constexpr int64_t kMostBands = 64;
constexpr double kGolden = 0.6180339887498949;

void copy_row(const ImageView& from, int y, ptrdiff_t value_bytes, uint8_t* row) {
  const ptrdiff_t pixel_bytes = value_bytes * from.channels;
  if (from.pixel_stride == pixel_bytes && from.channel_stride == value_bytes) {
    std::memcpy(row, from.address(0, y), pixel_bytes * from.width);
    return;
  }
  for (int x = 0; x < from.width; ++x) {
    for (int c = 0; c < from.channels; ++c, row += value_bytes)
      std::memcpy(row, from.address(x, y, c), value_bytes);
  }
}

}  // namespace

void check_slice(const ImageView& slice, int z, const ImageView& like) {
  require(slice.type == like.type && slice.channels == like.channels, "slice ", z + 1,
          " differs from the first in its type or its channels");
  try {
    PixelRange::measure(slice);
  } catch (const InvalidInput& error) {
    require(false, "slice ", z + 1, ": ", error.what());
  }
}

Montage::Montage(const Volume& volume, const Execution& execution) {
  volume.check();
  view_ = volume.slice(0);
  if (volume.depth == 1) return;
  const int64_t across = int64_t{volume.width} * view_.channels;
  const int64_t room = std::clamp<int64_t>(kMostValues / across, 4 * kMostBands, kMaxImageSide);
  const bool is_whole = int64_t{volume.depth} * volume.height <= room;
  const int64_t bands = is_whole ? volume.depth : kMostBands;
  const int rows = is_whole ? volume.height : std::min(volume.height, static_cast<int>(room / bands));
  const ptrdiff_t value_bytes = view_.type == PixelType::uint8 ? 1 : view_.type == PixelType::uint16 ? 2 : 4;

  bytes_.resize(bands * rows * across * value_bytes);
  view_.data = bytes_.data();
  view_.height = static_cast<int>(bands * rows);
  view_.channel_stride = value_bytes;
  view_.pixel_stride = value_bytes * view_.channels;
  view_.row_stride = value_bytes * across;
  ImageView slice;
  int last = -1;
  parallel_for(bands, {1, execution.monitor}, [&](size_t item, int) {
    const auto band = static_cast<int64_t>(item);
    const int z = static_cast<int>((2 * band + 1) * volume.depth / (2 * bands));
    if (z != last) check_slice(slice = volume.slice(z), z, view_);
    last = z;
    // Successive bands lie far apart, and cover the height evenly.
    const int top = static_cast<int>(std::fmod(kGolden * item, 1) * (volume.height - rows + 1));
    for (int y = 0; y < rows; ++y)
      copy_row(slice, top + y, value_bytes, &bytes_[(band * rows + y) * view_.row_stride]);
  });
}

}  // namespace fernery::segment
