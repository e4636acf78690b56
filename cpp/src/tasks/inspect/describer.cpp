#include "tasks/inspect/describer.hpp"

#include <cstring>

#include "features/edge_cells.hpp"
#include "fernery/core/resample.hpp"
#include "tasks/inspect/kernels.hpp"

namespace fernery::inspection {
namespace {

constexpr float kPixelSigma = 0.6F, kBorderSigma = 6;
// These bring the sharpest edge, and white, near the top of a small byte.
constexpr float kEdgeGain = 12, kChannelGain = 127.F / 255;

// One pixel for each `factor` × `factor`, from the top-left corner.
Plane<float> reduced(const Plane<float>& plane, int factor) {
  const int width = ceil_div(plane.width(), factor), height = ceil_div(plane.height(), factor);
  return std::move(
      resample(plane.view(), Box{0, 0, 1, 1}.scaled(width * factor, height * factor), width, height)[0]);
}

// Moving a plane draws its outermost pixels out, which would make a long line of a speck among them. They are
// smoothed as one loop: a corner fills a whole quadrant, where its own noise would look like a stain.
void soften_border(Plane<float>& plane) {
  const int right = plane.width() - 1, bottom = plane.height() - 1, length = 2 * (right + bottom);
  const auto pixel = [&](int step) -> float& {
    const int along = (step + length) % length, back = along - length / 2;
    return back < 0 ? plane.at(std::min(along, right), std::max(0, along - right))
                    : plane.at(std::max(0, right - back), bottom - std::max(0, back - right));
  };
  const int overlap = static_cast<int>(4 * kBorderSigma);
  Plane<float> loop(length + 2 * overlap, 1, 0);
  for (int i = 0; i < loop.width(); ++i) loop.at(i, 0) = pixel(i - overlap);
  loop = smooth(loop, kBorderSigma);
  for (int i = 0; i < length; ++i) pixel(i) = loop.at(i + overlap, 0);
}

Buffer<uint8_t> flatness(const Planes& edges) {
  const Plane<float> mean = to_grey(edges);
  Buffer<uint8_t> bytes;
  for (int y = 0; y < mean.height(); ++y) {
    for (int x = 0; x < mean.width(); ++x)
      bytes.push_back(static_cast<uint8_t>(std::max(0.F, 255 - 2 * kEdgeGain * mean.at(x, y))));
  }
  return bytes;
}

}  // namespace

Describer::Describer(const Archive& archive, bool projected) : archive_(archive), frame_(archive) {
  if (archive.contains("aligner/template") || archive.contains("aligner/limits"))
    aligner_.emplace(archive.section("aligner"), frame_.thumbnail_width(), frame_.thumbnail_height());
  for (int level = 0; projected && level < frame_.levels(); ++level) {
    const Projection& added =
        projections_.emplace_back(archive.section("projection" + std::to_string(level)));
    require_intact(added.inputs() == 9 * cell_length() && added.outputs() == kBlockLength,
                   "a projection has the wrong shape");
  }
}

int Describer::cell_length() const { return round_up(kEdgePlanes + frame_.channels(), 4); }

int Describer::block_length() const { return projected() ? kBlockLength : 9 * cell_length(); }

int Describer::planes(int part) const { return part + 1 < parts() ? kStreakPlanes : 1; }

int Describer::level_of(int map) const {
  const int part = part_of(map);
  return part < frame_.levels() ? part : std::min(part - frame_.levels(), kStreakLevels - 1);
}

Buffer<uint8_t> Describer::blocks(const Planes& cells, int level, const Execution& execution) const {
  const int columns = cells[0].width(), rows = cells[0].height(), length = cell_length();
  const int step = level == 0 ? 2 : 1, kept = block_length();
  std::vector<float> gains(kEdgePlanes, kEdgeGain);
  gains.resize(cells.size(), kChannelGain);
  Plane<uint8_t> bytes((columns + 2 * step) * length, rows);
  for (int y = 0; y < rows; ++y) {
    uint8_t *first = bytes.row(y) + step * length, *last = first + (columns - 1) * length;
    FERNERY_DISPATCH(interleave_cells)(cells, gains.data(), y, length, first);
    for (int x = 1; x <= step; ++x) {
      std::copy_n(first, length, first - x * length);
      std::copy_n(last, length, last + x * length);
    }
  }
  Buffer<uint8_t> described(static_cast<size_t>(rows) * columns * kept);
  parallel_for(rows, execution, [&](size_t y, int) {
    Buffer<uint8_t> row(static_cast<size_t>(columns) * 9 * length);
    const uint8_t* around[3];
    for (int k = 0; k < 3; ++k)
      around[k] = bytes.row(std::clamp(static_cast<int>(y) + (k - 1) * step, 0, rows - 1));
    uint8_t* to = row.data();
    for (int x = 0; x < columns; ++x) {
      for (int k = 0; k < 9; ++k, to += length) {
        // Runs of a fixed size are copied far faster. What overshoots is overwritten, or falls in spare room.
        const uint8_t* cell = around[k / 3] + (x + k % 3 * step) * length;
        for (int at = 0; at < length; at += 32) std::memcpy(to + at, cell + at, 32);
      }
    }
    if (projected()) row = projections_[level].apply(row.data(), columns);
    std::copy(row.begin(), row.end(), &described[y * row.size()]);
  });
  return described;
}

Description Describer::describe(const ImageView& image, const Execution& execution) const {
  Planes channels = frame_.read(image);
  Description description{{}, std::vector<Buffer<uint8_t>>(parts())};
  if (aligner_) {
    description.pose =
        aligner_->locate(frame_.thumbnail(to_grey(channels))).scaled(frame_.thumbnail_spacing());
    parallel_for(channels.size(), execution, [&](size_t c, int) {
      soften_border(channels[c]);
      channels[c] = bring_to_rest(channels[c], description.pose);
    });
  }
  Plane<float> grey = to_grey(channels);
  for (int level = 0; level < frame_.levels(); ++level) {
    if (level > 0) grey = reduced(grey, 2);
    Planes cells = edge_cells(smooth(grey, kPixelSigma), execution);
    if (level < kStreakLevels) description.parts[frame_.levels() + level] = streaks(cells);
    if (level == kStreakLevels - 1) description.parts.back() = flatness(cells);
    for (Plane<float>& channel : channels) {
      channel = reduced(channel, level == 0 ? kEdgeCellSide : 2);
      cells.push_back(channel);
    }
    description.parts[level] = blocks(cells, level, execution);
  }
  return description;
}

}  // namespace fernery::inspection
