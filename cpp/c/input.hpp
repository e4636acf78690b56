// The caller's buffer, as the views that the library takes.
#pragma once

#include "fernery/core/volume.hpp"
#include "fernery/fernery.h"
#include "fernery/learn/table.hpp"

namespace fernery::c {

class Input {
 public:
  /// Throws InvalidInput unless every value lies inside the buffer.
  Input(const void* buffer, int64_t bytes, const fernery_layout* layout);

  /// Refuses a layout of several slices.
  ImageView image() const;
  std::vector<ImageView> slices() const;
  /// It lasts as long as this does.
  Volume volume() const;
  TableView table() const;

  /// depth × height × width.
  int64_t voxels() const { return layout_.depth * layout_.height * layout_.width; }

 private:
  ImageView slice(int64_t z) const;

  fernery_layout layout_;  // with its defaults filled in
  int64_t value_bytes_;
  const uint8_t* first_;
};

}  // namespace fernery::c
