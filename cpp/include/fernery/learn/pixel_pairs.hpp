// FernTests on grey patches (Özuysal, Fua and Lepetit, 2007), with a vector kernel for their codes. A test
// asks whether one pixel is brighter than another, which no change of gain or offset alters. In lists of
// pairs, and so in files, a fern's first pair gives its highest bit.
#pragma once

#include "fernery/learn/ferns.hpp"

namespace fernery {

class PixelPairs {
 public:
  static constexpr int kMaxBits = 16, kMaxFerns = 4096, kMaxSide = 256;

  /// Two different pixels of the patch.
  struct Pair {
    uint8_t x0, y0, x1, y1;
  };

  /// Draws each pixel from a normal distribution about the centre of a width × height patch, with a deviation
  /// of `spread` times the side, and again if it falls outside.
  static Pair draw(int width, int height, float spread, Random& random);

  PixelPairs() = default;
  /// Takes drawn pairs.
  PixelPairs(int ferns, int bits, int width, int height, float spread, Random& random);
  /// Takes given pairs, `bits` to a fern.
  PixelPairs(std::vector<Pair> pairs, int bits, int width, int height);
  explicit PixelPairs(const Archive& archive);
  Archive archive() const;

  int ferns() const { return tests_.ferns(); }
  int bits() const { return tests_.bits(); }
  int width() const { return width_; }
  int height() const { return height_; }
  std::vector<Pair> pairs() const;

  /// Where each test's two pixels are, in bytes from a patch's first, for patches with these strides.
  std::vector<int32_t> offsets(ptrdiff_t row_stride, ptrdiff_t pixel_stride = 1) const;

  /// One patch's code for each fern.
  void codes(const uint8_t* patch, Span<const int32_t> offsets, uint16_t* codes) const;

  /// The codes of `count` patches, each of which starts one byte after the last: neighbouring windows of a
  /// plane, or a batch stored pixel by pixel. Fern f's code for patch i goes to codes[f × code_stride + i].
  /// The count is rounded up to whole vectors, in reading and in writing. A part of the offsets gives those
  /// ferns alone.
  void adjacent_codes(const uint8_t* first_patch, size_t count, Span<const int32_t> offsets, uint16_t* codes,
                      size_t code_stride) const;

 private:
  FernTests tests_;
  int width_ = 0, height_ = 0;
};

}  // namespace fernery
