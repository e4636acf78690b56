// An image, or any window of it, as the Fisher vectors of several cues. Each pooling of each cue is one part
// of the description, with a norm of 1.
#pragma once

#include "fernery/core/descriptions.hpp"
#include "fernery/features/fisher.hpp"

namespace fernery {

/// What is computed once for an image: a WordLists for each cue.
using ImageWords = std::vector<WordLists>;

class ImageDescriber {
 public:
  explicit ImageDescriber(const Archive& archive);

  const std::vector<int32_t>& parts() const { return parts_; }
  const std::vector<FisherEncoder>& encoders() const { return encoders_; }

  ImageWords words(const ImageView& image, Scaling scaling) const;
  /// A row for each window.
  Descriptions pool(const ImageWords& words, Span<const RelativeWindow> windows) const;

 private:
  LocalDescriber local_;
  std::vector<FisherEncoder> encoders_;
  std::vector<std::vector<Pooling>> poolings_;
  std::vector<int32_t> parts_;
};

}  // namespace fernery
