#include "tasks/inspect/frame.hpp"

#include <cmath>

#include "features/edge_cells.hpp"
#include "fernery/core/resample.hpp"
#include "tasks/inspect/pose.hpp"

namespace fernery::inspection {
namespace {

// A hot pixel, or a mark for missing data, may lie any distance outside the learned range.
void clip(Plane<float>& plane) {
  std::transform(plane.row(0), plane.row(plane.height()), plane.row(0),
                 [](float value) { return std::min(255.F, std::max(0.F, value)); });
}

}  // namespace

Frame::Frame(const Archive& archive) : range_(PixelRange::read(archive, "range")) {
  const Span<const int32_t> shape = archive.get_within<int32_t>("frame", {3}, 1, kMostSide);
  width_ = shape[0], height_ = shape[1], channels_ = shape[2];
  require_intact(std::min(width_, height_) >= kLeastSide && channels_ <= kMostChannels &&
                     int64_t{width_} * height_ * channels_ <= kMostValues,
                 "frame is out of range");
}

int Frame::columns(int level) const { return ceil_div(width_, kEdgeCellSide << level); }
int Frame::rows(int level) const { return ceil_div(height_, kEdgeCellSide << level); }

int Frame::levels() const {
  int last = 2;
  while (columns(last) * rows(last) > 420) ++last;
  return last + 1;
}

Planes Frame::read(const ImageView& image) const {
  const auto grey_or_rgb = [](int channels) { return channels == 1 || channels == 3; };
  require(image.channels == channels_ || (grey_or_rgb(image.channels) && grey_or_rgb(channels_)),
          "the image has ", image.channels, " channels, but the inspector was trained on ", channels_);
  const Scaling scaling = range_.scaling(image);
  Planes planes = image.width == width_ && image.height == height_
                      ? to_planes(image, scaling)
                      : resample(image, image.bounds(), width_, height_, scaling);
  if (image.type != PixelType::uint8) std::for_each(planes.begin(), planes.end(), clip);
  if (image.channels > channels_) planes = {to_grey(planes)};
  if (image.channels < channels_) planes = Planes(channels_, planes[0]);
  return planes;
}

float Frame::thumbnail_spacing() const { return std::sqrt(static_cast<float>(width_) * height_) / 128; }

int Frame::thumbnail_side(int side) const {
  return 4 * std::max(2, static_cast<int>(std::lround(side / thumbnail_spacing() / 4)));
}

Plane<float> Frame::thumbnail(const Plane<float>& grey) const {
  return about_centre(grey, thumbnail_spacing(), thumbnail_width(), thumbnail_height());
}

}  // namespace fernery::inspection
