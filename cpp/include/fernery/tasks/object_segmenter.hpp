// A number for every object, touching ones too. Train it in Python; docs/methods/objects.md has the method.
#pragma once

#include <memory>

#include "fernery/core/archive.hpp"
#include "fernery/core/threads.hpp"
#include "fernery/tasks/object_measures.hpp"

namespace fernery {

/// Objects are numbered from 1 to `count` in reading order, and the background is 0.
struct ObjectMap {
  VoxelGrid grid;
  int32_t count = 0;
  Buffer<int32_t> numbers;  ///< row by row

  int32_t at(int x, int y) const { return numbers[ptrdiff_t{y} * grid.width + x]; }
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

  ObjectMap predict(const ImageView& image, const Execution& execution = {}) const;
  /// The same into height × width numbers; it returns the count. `tile` is the largest side of a tile, or 0
  /// to choose it by memory; it never changes the result.
  int32_t predict(const ImageView& image, int32_t* numbers, const Execution& execution = {},
                  int tile = 0) const;

 private:
  struct Parts;

  Archive archive_;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace fernery
