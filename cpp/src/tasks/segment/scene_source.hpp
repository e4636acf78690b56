// Where prediction gets a tile's features, for a caller that keeps them from one model to the next.
#pragma once

#include "tasks/segment/scene.hpp"

namespace fernery::segment {

/// While one lives, each PixelModel that its thread runs asks it for scenes, and filters nothing itself.
class SceneSource {
 public:
  /// The scene of a region, with these words and every level.
  using See = std::function<Scene(const ImageView& image, const IntBox& region, Span<const Scaling> scalings,
                                  const Archive& words, const Execution& execution)>;

  explicit SceneSource(See see);
  ~SceneSource();
  SceneSource(const SceneSource&) = delete;
  SceneSource& operator=(const SceneSource&) = delete;

  /// This thread's, or null.
  static const See* current();

 private:
  See see_;
  const See* outer_;
};

}  // namespace fernery::segment
