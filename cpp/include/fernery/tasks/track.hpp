// Long-term tracking of one object from one box. docs/methods/track.md describes the method.
#pragma once

#include <memory>
#include <optional>

#include "fernery/core/image.hpp"

namespace fernery {

struct TrackerSettings {
  /// A followed target is lost when its confidence falls below this. Background seldom scores as much.
  float lost_below = 0.22F;
  /// A lost target is found again at this confidence. It is higher, as the whole frame offers more
  /// look-alikes than the target's surroundings do.
  float found_above = 0.45F;
  /// Draws the ferns' tests and the examples that are rehearsed.
  uint64_t seed = 0;

  void check() const;
};

/// Where the target is in one frame.
struct Sighting {
  Box box;           ///< may reach past the frame's edge
  float confidence;  ///< from 0 to 1
};

/// The state of one video stream: use it from one thread at a time. It runs on the calling thread, keeps no
/// reference to a frame, and its memory is bounded however long the video.
class Tracker {
 public:
  /// The least width and height, in pixels, of the part of a first box that is inside the frame.
  static constexpr int kMinSide = 4;

  explicit Tracker(const TrackerSettings& settings = {});
  Tracker(Tracker&&) noexcept;
  Tracker& operator=(Tracker&&) noexcept;
  ~Tracker();

  /// Forgets any earlier target and learns the part of the box that is inside the frame. Throws InvalidInput,
  /// and changes nothing, if that part is empty or too small. Returns that part, with a confidence of 1.
  Sighting init(const ImageView& frame, const Box& box);

  /// The target in the next frame, or nothing while it is lost. Throws InvalidInput, and changes nothing,
  /// before init or if the frame's size or pixel type is not that of the first.
  std::optional<Sighting> update(const ImageView& frame);

 private:
  class Stream;
  TrackerSettings settings_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace fernery
