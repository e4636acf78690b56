// An image, or any window of it, as the Fisher vectors of several cues. Each pooling of each cue is one part
// of the description, with a norm of 1.
//
// A last part may hold the image's size: the cosines and sines of waves over the logarithms of its sides. The
// product of two such parts falls as the sizes differ (Rahimi and Recht, 2007).
#pragma once

#include "fernery/core/descriptions.hpp"
#include "fernery/features/fisher.hpp"

namespace fernery {

/// What is computed once for an image.
struct ImageWords {
  std::vector<WordLists> cues;
  int width = 0, height = 0;
};

class ImageDescriber {
 public:
  explicit ImageDescriber(const Archive& archive);

  const std::vector<int32_t>& parts() const { return parts_; }
  const std::vector<FisherEncoder>& encoders() const { return encoders_; }

  bool sees_size() const { return !size_waves_.empty(); }

  ImageWords words(const ImageView& image, Scaling scaling) const;
  /// A row for each window.
  Descriptions pool(const ImageWords& words, Span<const RelativeWindow> windows) const;

 private:
  float write_size(const ImageWords& words, uint8_t* bytes) const;

  LocalDescriber local_;
  std::vector<FisherEncoder> encoders_;
  std::vector<std::vector<Pooling>> poolings_;
  std::vector<float> size_waves_;  // each has a frequency for either side
  std::vector<int32_t> parts_;
};

}  // namespace fernery
