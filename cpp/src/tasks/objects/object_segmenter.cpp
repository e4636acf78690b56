#include "fernery/tasks/object_segmenter.hpp"

#include <climits>
#include <numeric>

#include "tasks/objects/splitter.hpp"
#include "tasks/objects/zones.hpp"

namespace fernery {

using namespace objects;

namespace {

// For each slice, the first slice of the earliest clump that lies in it, or else itself. A clump is a
// connected part of the relief, and no clump has a say in how another is split. `scratch` is a map.
std::vector<int> clump_starts(const Relief* relief, const Voxels& voxels, int32_t* scratch,
                              const Execution& execution) {
  voxels.for_each(execution, [&](ptrdiff_t i, const Place&) { scratch[i] = relief[i].height > 0 ? 1 : 0; });
  std::vector<int> firsts(number_parts(scratch, voxels, execution) + size_t{1}, INT_MAX);
  std::vector<int> starts(voxels.depth);
  std::iota(starts.begin(), starts.end(), 0);
  voxels.in_order(execution, [&](ptrdiff_t i, const Place& at) {
    if (scratch[i] == 0) return;
    int& first = firsts[scratch[i]];
    first = std::min(first, at[2]);
    starts[at[2]] = std::min(starts[at[2]], first);
  });
  return starts;
}

}  // namespace

struct ObjectSegmenter::Parts {
  Zones zones;
  segment::PixelModel pixels;
  Splitter splitter;

  explicit Parts(const Archive& archive)
      : zones(archive.section("zones")),
        pixels(archive, zones.classes()),
        splitter(archive.section("objects")) {}

  Voxels voxels(const Volume& volume, int depth) const {
    const double gap = volume.gap > 0 ? volume.gap : pixels.gap();
    return Voxels({volume.width, volume.height, depth, {1, 1, gap > 0 ? gap : 1}});
  }

  void draw(const Volume& volume, Slab slab, Relief* relief, const Execution& execution, int tile = 0) const {
    pixels.for_each_tile(volume, slab, {}, tile, execution, [&](const segment::Tile& found) {
      const ptrdiff_t row = ptrdiff_t{found.slice - slab.first} * volume.height;
      zones.draw(found, relief + row * volume.width, volume.width, execution);
    });
  }

  // Only the stages run in tiles. Objects are found in the whole relief, so none has a seam to be joined at.
  int32_t number(const Volume& volume, int32_t* numbers, const Execution& execution, int tile = 0) const {
    const Voxels all = voxels(volume, volume.depth);
    Buffer<Relief> relief(all.size());
    draw(volume, {0, volume.depth}, relief.data(), execution, tile);
    return splitter.split(relief.data(), all, numbers, execution);
  }
};

ObjectSegmenter::ObjectSegmenter(const Archive& archive) : archive_(archive) {
  archive.require_kind("object_segmenter");
  parts_ = std::make_shared<const Parts>(archive_);
}

int ObjectSegmenter::channels() const { return parts_->pixels.channels(); }
int ObjectSegmenter::step() const { return parts_->pixels.step(); }
int ObjectSegmenter::stages() const { return parts_->pixels.stages(); }
int ObjectSegmenter::min_size() const { return parts_->splitter.smallest(); }
double ObjectSegmenter::gap() const { return parts_->pixels.gap(); }

ObjectMap ObjectSegmenter::predict(const Volume& volume, const Execution& execution) const {
  volume.check();
  ObjectMap map;
  map.grid = static_cast<VoxelGrid>(parts_->voxels(volume, volume.depth));
  map.numbers.resize(map.grid.size());
  map.count = parts_->number(volume, map.numbers.data(), execution);
  return map;
}

ObjectMap ObjectSegmenter::predict(const ImageView& image, const Execution& execution) const {
  return predict(Volume(image), execution);
}

int32_t ObjectSegmenter::predict(const ImageView& image, int32_t* numbers, const Execution& execution,
                                 int tile) const {
  return parts_->number(Volume(image), numbers, execution, tile);
}

ObjectStream::Part ObjectStream::next(const Volume& volume, int slices, const Execution& execution) {
  const ObjectSegmenter::Parts& parts = *model_.parts_;
  volume.check();
  const ptrdiff_t area = ptrdiff_t{volume.width} * volume.height,
                  slice_bytes = area * ptrdiff_t{sizeof(Relief)};
  require(drawn_ < volume.depth && static_cast<ptrdiff_t>(relief_.size()) >= (drawn_ - top_) * slice_bytes &&
              (done_ == 0 || static_cast<ptrdiff_t>(last_slice_.size()) == area),
          "the stream has ended, or is of another volume");
  if (scalings_.empty()) scalings_ = parts.pixels.meter(volume, execution);
  Volume metered = volume;
  metered.scalings = scalings_;

  // Slices are final up to the start of the earliest clump that may go on. The window grows until some are.
  Part part = {{done_, done_}, {}, top_, count_};
  Buffer<int32_t>& numbers = part.map.numbers;
  const auto relief = [&] { return reinterpret_cast<Relief*>(relief_.data()); };
  std::vector<int> starts = {0};
  while (part.slab.end == done_) {
    const int end = drawn_ + std::min(volume.depth - drawn_, std::max({2, slices, (drawn_ - top_) / 2}));
    relief_.resize((end - top_) * slice_bytes);
    parts.draw(metered, {drawn_, end}, relief() + (drawn_ - top_) * area, execution);
    drawn_ = end;
    numbers = Buffer<int32_t>();
    numbers.resize((end - top_) * area);
    if (end < volume.depth)
      starts = clump_starts(relief(), parts.voxels(volume, end - top_), numbers.data(), execution);
    part.slab.end = end < volume.depth ? std::max(done_, top_ + starts.back()) : end;
  }

  const Voxels voxels = parts.voxels(volume, drawn_ - top_);
  std::vector<int32_t> lasting(parts.splitter.split(relief(), voxels, numbers.data(), execution) + size_t{1},
                               0);
  int32_t *const first = numbers.data() + (done_ - top_) * area, *const end = numbers.data() +
                                                                              (part.slab.end - top_) * area;
  for (ptrdiff_t i = 0; done_ > 0 && i < area; ++i) lasting[first[i - area]] = last_slice_[i];
  lasting[0] = 0;
  for (const int32_t* number = first; number < end; ++number) {
    if (*number != 0 && lasting[*number] == 0) lasting[*number] = ++count_;
  }
  for (int32_t& number : numbers) number = lasting[number];
  part.map.grid = static_cast<VoxelGrid>(voxels);
  part.map.count = count_;

  // What is kept has the whole of each clump that is not yet done with, and the slice before those.
  last_slice_.assign(end - area, end);
  done_ = part.slab.end;
  const int top = done_ < drawn_ ? std::max(top_, top_ + starts[done_ - top_] - 1) : drawn_;
  relief_.erase(relief_.begin(), relief_.begin() + (top - top_) * slice_bytes);
  top_ = top;
  return part;
}

}  // namespace fernery
