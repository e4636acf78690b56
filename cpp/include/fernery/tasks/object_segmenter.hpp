// A number for every object, touching ones too. Train it in Python; docs/methods/objects.md has the method.
#pragma once

#include <memory>

#include "fernery/core/archive.hpp"
#include "fernery/core/threads.hpp"
#include "fernery/core/volume.hpp"
#include "fernery/tasks/object_measures.hpp"

namespace fernery {

/// Objects are numbered from 1 to `count` in reading order, and the background is 0.
struct ObjectMap {
  VoxelGrid grid;
  int32_t count = 0;
  Buffer<int32_t> numbers;  ///< slice by slice and row by row

  int32_t at(int x, int y, int z = 0) const {
    return numbers[(ptrdiff_t{z} * grid.height + y) * grid.width + x];
  }
};

/// Immutable, and safe to use from many threads.
class ObjectSegmenter {
 public:
  explicit ObjectSegmenter(const Archive& archive);
  static ObjectSegmenter load(const std::filesystem::path& path) { return load_model<ObjectSegmenter>(path); }
  const Archive& archive() const { return archive_; }

  /// Of the training images. Grey and RGB images stand in for each other.
  int channels() const;
  /// Pixels between those that are classified.
  int step() const;
  int stages() const;
  /// The fewest pixels that an object may have.
  int min_size() const;
  /// That of the training volumes, as in Volume, or 0 for a model of pictures.
  double gap() const;

  ObjectMap predict(const ImageView& image, const Execution& execution = {}) const;
  /// The same into height × width numbers; it returns the count. `tile` is the largest side of a tile, or 0
  /// to choose it by memory; it never changes the result.
  int32_t predict(const ImageView& image, int32_t* numbers, const Execution& execution = {},
                  int tile = 0) const;
  /// Objects in three dimensions. The map's spacing is in pixels' widths. See also ObjectStream.
  ObjectMap predict(const Volume& volume, const Execution& execution = {}) const;

 private:
  friend class ObjectStream;
  struct Parts;

  Archive archive_;
  std::shared_ptr<const Parts> parts_;
};

/// The objects of a volume that is too large for memory, a slab at a time, with the numbers that they have in
/// the whole. It keeps 7 bytes a voxel for the slices that any one clump of touching objects runs through.
class ObjectStream {
 public:
  struct Part {
    Slab slab;  ///< the slices that are now final
    /// Those and some around them, from the slice `top`. The objects that begin in the slab are whole in it.
    ObjectMap map;
    int top = 0;
    int32_t earlier = 0;  ///< the objects that began before the slab, and so have lower numbers
  };

  explicit ObjectStream(ObjectSegmenter model) : model_(std::move(model)) {}

  /// The first slice that is not yet final.
  int done() const { return done_; }
  /// Looks at least so many slices further. Give it the same volume until done() is its depth.
  Part next(const Volume& volume, int slices, const Execution& execution = {});

 private:
  ObjectSegmenter model_;
  std::vector<Scaling> scalings_;
  Buffer<uint8_t> relief_;           // of the slices from top_ up to drawn_
  std::vector<int32_t> last_slice_;  // the numbers of the last final one
  int top_ = 0, drawn_ = 0, done_ = 0;
  int32_t count_ = 0;
};

}  // namespace fernery
