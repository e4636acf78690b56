// Dense local descriptors as bytes: the input of the Fisher encoder.
//
// An image is first brought to a fixed area and split into bands. Grey and RGB images give brightness, red
// against green and yellow against blue; others give the channels' mean and each channel's difference from
// it. A cue then describes 4 × 4 cells around each point of one or more grids, in one of two ways:
//
// - gradients: RootSIFT (Arandjelović and Zisserman, 2012) of one band, but normalised by
//   sqrt(norm² + floor), so that faint texture stays faint, and saturating where SIFT is cut off;
// - moments: the mean and the root of the deviation of up to four bands (after Clinchant et al., 2007).
//
// A describer for any angle reads each descriptor in a frame of its own, which turns and mirrors with the
// image. It also sizes an image by its long side, which changes less than its area does as an object turns.
#pragma once

#include "fernery/core/pixel_range.hpp"
#include "fernery/features/cell_grid.hpp"

namespace fernery {

/// The axes that a descriptor is read along: (cosine, sine), and hand × (-sine, cosine).
struct Frame {
  float cosine, sine, hand;
};

struct LocalDescriptors {
  int length = kLocalLength;
  Buffer<uint8_t> bytes;      ///< `length` values from 0 to 127 for each
  Buffer<float> x, y;         ///< centres, as shares of the image's width and height
  Buffer<Frame> frames = {};  ///< none if they are upright

  size_t size() const { return x.size(); }
};

class LocalDescriber {
 public:
  /// More channels than this, less one, are averaged with their neighbours.
  static constexpr int kMaxBands = 16;

  explicit LocalDescriber(const Archive& archive);

  size_t cues() const { return cues_.size(); }
  bool any_angle() const { return any_angle_; }
  /// Throws InvalidInput if the image's channels are not those that the describer was made for.
  Planes bands(const ImageView& image, Scaling scaling) const;
  LocalDescriptors describe(const Planes& bands, size_t cue) const;

 private:
  struct Cue {
    bool moments;
    int band;     // the only one, or the first of four
    float scale;  // of the bands, before they are described
    std::vector<DenseGrid> grids;
    // For gradients:
    float blur;      // in bin sizes
    float opposite;  // the share of an orientation that also counts for its opposite
    float floor;
    float gain;  // the normalised descriptor is multiplied by this, and saturates at 127
  };
  int band_count() const;

  int pixels_, channels_;
  bool any_angle_;
  std::vector<Cue> cues_;
};

}  // namespace fernery
