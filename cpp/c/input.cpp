#include "input.hpp"

#include <climits>
#include <cstdlib>

#include "border.hpp"

namespace fernery::c {
namespace {

// More bytes or values than any machine holds, and few enough to multiply by a number of classes.
constexpr int64_t kMost = int64_t{1} << 46;

}  // namespace

Input::Input(const void* buffer, int64_t bytes, const fernery_layout* layout)
    : layout_(required(layout, "layout")) {
  fernery_layout& own = layout_;
  require(buffer != nullptr, "the buffer is null");
  require(own.type >= FERNERY_UINT8 && own.type <= FERNERY_FLOAT64,
          "the layout's type is unknown: ", own.type);
  value_bytes_ = int64_t{1} << (own.type - FERNERY_UINT8);
  if (own.channels == 0) own.channels = 1;
  if (own.depth == 0) own.depth = 1;

  // The values lie from `low` up to `high`. Each step is checked before it is taken, so nothing overflows.
  const auto require_inside = [&](bool inside) {
    require(inside, "the layout reaches outside its buffer of ", bytes, " bytes");
  };
  const int64_t size = std::clamp<int64_t>(bytes, 0, kMost);
  require_inside(own.offset >= 0 && own.offset <= size - value_bytes_);
  int64_t low = own.offset, high = low + value_bytes_, values = 1;
  const auto add_axis = [&](const char* name, int64_t extent, int64_t& stride, int64_t packed) {
    require(extent > 0 && extent <= INT_MAX, "the layout's ", name, " is ", extent);
    require(extent <= kMost / values, "the layout has over ", kMost, " values");
    values *= extent;
    if (stride == 0) stride = packed;
    const int64_t steps = std::max<int64_t>(extent - 1, 1);
    require_inside(stride >= -kMost / steps && stride <= kMost / steps);
    (stride < 0 ? low : high) += stride * (extent - 1);
    require_inside(low >= 0 && high <= size);
  };
  add_axis("number of channels", own.channels, own.channel_stride, value_bytes_);
  add_axis("width", own.width, own.pixel_stride, own.channels * value_bytes_);
  add_axis("height", own.height, own.row_stride, own.width * std::abs(own.pixel_stride));
  add_axis("depth", own.depth, own.slice_stride, own.height * std::abs(own.row_stride));
  first_ = static_cast<const uint8_t*>(buffer) + own.offset;
}

ImageView Input::slice(int64_t z) const {
  require(layout_.type != FERNERY_FLOAT64, "pixels must be uint8, uint16 or float32");
  ImageView view;
  view.data = first_ + z * layout_.slice_stride;
  view.type = layout_.type == FERNERY_UINT8    ? PixelType::uint8
              : layout_.type == FERNERY_UINT16 ? PixelType::uint16
                                               : PixelType::float32;
  view.width = static_cast<int>(layout_.width);
  view.height = static_cast<int>(layout_.height);
  view.channels = static_cast<int>(layout_.channels);
  view.row_stride = layout_.row_stride;
  view.pixel_stride = layout_.pixel_stride;
  view.channel_stride = layout_.channel_stride;
  view.check();
  return view;
}

ImageView Input::image() const {
  require(layout_.depth == 1, "this takes one picture, but the layout's depth is ", layout_.depth);
  return slice(0);
}

std::vector<ImageView> Input::slices() const {
  std::vector<ImageView> all(layout_.depth);
  for (int64_t z = 0; z < layout_.depth; ++z) all[z] = slice(z);
  return all;
}

Volume Input::volume() const {
  Volume volume(slice(0));
  volume.depth = static_cast<int>(layout_.depth);
  volume.read = [this](int z) { return slice(z); };
  volume.gap = layout_.gap;
  volume.check();
  return volume;
}

TableView Input::table() const {
  using Type = TableView::Type;
  require(layout_.type != FERNERY_UINT16, "a table must be uint8, float32 or float64");
  require(layout_.channels == 1 && layout_.depth == 1, "a table has one channel and one slice");
  require(
      (reinterpret_cast<intptr_t>(first_) | layout_.row_stride | layout_.pixel_stride) % value_bytes_ == 0,
      "a table's values must be aligned");
  return {first_,
          layout_.type == FERNERY_UINT8     ? Type::uint8
          : layout_.type == FERNERY_FLOAT32 ? Type::float32
                                            : Type::float64,
          static_cast<size_t>(layout_.height),
          static_cast<size_t>(layout_.width),
          static_cast<ptrdiff_t>(layout_.row_stride / value_bytes_),
          static_cast<ptrdiff_t>(layout_.pixel_stride / value_bytes_)};
}

}  // namespace fernery::c
