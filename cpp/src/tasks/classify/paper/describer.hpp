// The four cues of the published classifier. An image is described once; its windows are then pooled from
// shared sums.
#pragma once

#include <array>

#include "fernery/core/pixel_range.hpp"
#include "fernery/features/phog.hpp"
#include "fernery/features/phow.hpp"

namespace fernery {

/// Windows start and end on a grid of this many working pixels.
constexpr int kWindowGrid = 10;

/// The image at the size of the paper's: 300 pixels on the long side. The short side is rounded to the grid,
/// and stretched to 80 if it is less.
Planes working_image(const ImageView& image, Scaling scaling);

/// What is kept of an image, some 50 kB, in working pixels.
struct DescribedImage {
  int width = 0, height = 0;
  std::array<std::vector<uint16_t>, 2> words;  ///< grey, then colour
  std::vector<Edge> edges;

  Box bounds() const { return {0, 0, static_cast<float>(width), static_cast<float>(height)}; }
};

enum class Cue : uint8_t { grey, colour, shape180, shape360 };
constexpr std::array<const char*, 4> kCueNames = {"grey", "colour", "shape180", "shape360"};

class PaperDescriber {
 public:
  /// Reads "cues", and "grey_words" and "colour_words" if the cues need them.
  explicit PaperDescriber(const Archive& archive);

  /// With `degrees`, the image is first turned about its centre, from the x axis towards the y axis.
  DescribedImage describe(const ImageView& image, Scaling scaling, float degrees = 0) const;

  /// The bytes in a window's descriptor, which is each cue's pyramid in turn.
  size_t length() const { return weights_.size(); }
  /// For each byte, the number of its cue and level.
  Span<const int32_t> groups() const { return groups_; }
  /// The bytes of each cue and level.
  const std::vector<int32_t>& parts() const { return parts_; }
  /// For each byte, its weight in the χ² distance. Cues count equally, and so do the levels of a cue.
  Span<const float> weights() const { return weights_; }

  /// The windows of one image.
  class Windows {
   public:
    Windows(const PaperDescriber& describer, const DescribedImage& image);
    /// One descriptor after another.
    void pool(Span<const Box> windows, uint8_t* descriptors) const;

   private:
    const PaperDescriber& describer_;
    std::vector<PyramidSums> sums_;
  };

 private:
  struct Pyramid {
    Cue cue;
    int bins, top_level;
    bool of_words() const { return cue == Cue::grey || cue == Cue::colour; }
  };
  Pyramid read_pyramid(const Archive& archive, Cue cue);

  std::vector<Pyramid> pyramids_;
  std::array<Codebook, 2> vocabularies_;  // grey, then colour; empty if unused
  std::vector<int32_t> groups_, parts_;
  std::vector<float> weights_;
};

}  // namespace fernery
