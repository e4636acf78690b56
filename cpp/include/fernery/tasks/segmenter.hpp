// A class for every pixel. Train it in Python; docs/segment.md describes the method.
#pragma once

#include <memory>

#include "fernery/core/pixel_range.hpp"
#include "fernery/core/threads.hpp"

namespace fernery {

/// Immutable, and safe to use from many threads. A large image runs in tiles, within about half a gigabyte.
class Segmenter {
 public:
  explicit Segmenter(const Archive& archive);
  static Segmenter load(const std::filesystem::path& path) { return load_model<Segmenter>(path); }
  const Archive& archive() const;

  /// Each class as the training masks wrote it: a value, a palette index, or a colour as 0xRRGGBB.
  Span<const int64_t> class_values() const;
  /// Red, green and blue for each class.
  Span<const uint8_t> class_colours() const;
  int classes() const { return static_cast<int>(class_values().size()); }
  /// Of the training images. Grey and RGB images stand in for each other.
  int channels() const;
  /// Pixels between those that the forests classify.
  int step() const;
  int stages() const;
  bool has_prior() const;

  /// Each pixel's class, as a position in class_values().
  Plane<uint8_t> predict(const ImageView& image, const Execution& execution = {}) const;
  /// The same into height × width bytes. `tile` is the largest side of a tile, or 0 to choose it by memory;
  /// it never changes the result.
  void predict(const ImageView& image, uint8_t* labels, const Execution& execution = {}, int tile = 0) const;
  /// Writes height × width × classes() probabilities.
  void predict_proba(const ImageView& image, float* probabilities, const Execution& execution = {},
                     int tile = 0) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace fernery
