// Names the thing in an image and, if it was trained to, says where it is. Python trains the model.
#pragma once

#include "fernery/core/pixel_range.hpp"
#include "fernery/core/threads.hpp"
#include "fernery/tasks/classification.hpp"

namespace fernery {

/// Immutable, cheap to copy, and safe to use from many threads at once.
class Classifier {
 public:
  explicit Classifier(const Archive& archive);
  static Classifier load(const std::filesystem::path& path) { return load_model<Classifier>(path); }

  /// The names that Classification::label counts through.
  const std::vector<std::string>& classes() const;
  /// Whether a Classification's box is the best of many windows, and not just the whole image.
  bool searches_windows() const;
  /// Whether an image's width and height are a cue, so that it must not be resized.
  bool sees_size() const;

  /// Runs on the calling thread.
  Classification classify(const ImageView& image) const;
  std::vector<Classification> classify(Span<const ImageView> images, const Execution& execution = {}) const;
  /// The same, with the image's familiarity.
  Assessment assess(const ImageView& image) const;
  std::vector<Assessment> assess(Span<const ImageView> images, const Execution& execution = {}) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace fernery
