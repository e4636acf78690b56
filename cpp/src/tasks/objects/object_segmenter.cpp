#include "fernery/tasks/object_segmenter.hpp"

#include "tasks/objects/splitter.hpp"
#include "tasks/objects/zones.hpp"

namespace fernery {

using namespace objects;

struct ObjectSegmenter::Parts {
  Zones zones;
  segment::PixelModel pixels;
  Splitter splitter;

  explicit Parts(const Archive& archive)
      : zones(archive.section("zones")),
        pixels(archive, zones.classes()),
        splitter(archive.section("objects")) {}
};

ObjectSegmenter::ObjectSegmenter(const Archive& archive) : archive_(archive) {
  archive.require_kind("object_segmenter");
  parts_ = std::make_shared<const Parts>(archive_);
}

int ObjectSegmenter::channels() const { return parts_->pixels.channels(); }
int ObjectSegmenter::step() const { return parts_->pixels.step(); }
int ObjectSegmenter::stages() const { return parts_->pixels.stages(); }
int ObjectSegmenter::min_size() const { return parts_->splitter.smallest(); }

ObjectMap ObjectSegmenter::predict(const ImageView& image, const Execution& execution) const {
  image.check();
  ObjectMap map;
  map.grid = {image.width, image.height};
  map.numbers.resize(map.grid.size());
  map.count = predict(image, map.numbers.data(), execution);
  return map;
}

int32_t ObjectSegmenter::predict(const ImageView& image, int32_t* numbers, const Execution& execution,
                                 int tile) const {
  image.check();
  // Only the stages run in tiles. Objects are found in the whole relief, so none has a seam to be joined at.
  const Voxels voxels({image.width, image.height});
  Buffer<Relief> relief(voxels.size());
  parts_->pixels.for_each_tile(image, {}, tile, execution, [&](const segment::Tile& found) {
    parts_->zones.draw(found, relief.data(), image.width, execution);
  });
  return parts_->splitter.split(relief.data(), voxels, numbers, execution);
}

}  // namespace fernery
