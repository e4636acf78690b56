// Fisher vectors (Perronnin, Sánchez and Mensink, 2010) with hard assignment, in bytes.
//
// A descriptor is projected and given to its nearest word. With z its difference from the word's mean, in the
// word's deviations, it adds (z, 0.85 (z² - 1)) to that word's block in each cell of a grid over the window.
// It is shared bilinearly among the four nearest cells, and may count less away from the window's centre.
// If it has a frame of its own, the grid is laid along that frame's axes, and so turns with the image.
//
// Each value v of a block then becomes sign(v) |v|^¾, and the block is divided by its norm to the power ¾, so
// that a texture that fills a cell does not drown the rest. The result is laid out as [word][cell][2 ×
// dimensions].
#pragma once

#include "fernery/features/codebook.hpp"
#include "fernery/features/local_descriptors.hpp"
#include "fernery/features/projection.hpp"

namespace fernery {

/// A part of an image, in shares of its width and height, turned about its centre.
struct RelativeWindow {
  Box box = {0, 0, 1, 1};
  float angle = 0;  ///< in radians
};

struct Pooling {
  static constexpr int kMaxCells = 8;
  int cells = 1;     ///< along each side
  float spread = 0;  ///< the deviation of a bell-shaped weight, in window sides; 0 weighs all alike
};

/// One image's projected descriptors, ordered by word. Every window is pooled from these.
struct WordLists {
  std::vector<uint32_t> starts;  ///< of each word's run, and the end of the last
  Buffer<uint8_t> points;
  Buffer<float> x, y;
  float aspect = 1;                                    ///< the image's width over its height
  Buffer<float> cosines = {}, sines = {}, hands = {};  ///< of their frames, if they have any
};

class FisherEncoder {
 public:
  static constexpr int kMaxWords = 4096;

  explicit FisherEncoder(const Archive& archive);

  int words() const { return codebook_.size(); }
  int dimensions() const { return projection_.outputs(); }
  size_t length(Pooling pooling) const {
    return size_t{2} * dimensions() * words() * pooling.cells * pooling.cells;
  }

  WordLists assign(const LocalDescriptors& descriptors, float aspect = 1) const;
  /// Writes length(pooling) small bytes, and returns the factor that gives them a norm of 1 (0 for an empty
  /// window).
  float pool(const WordLists& lists, const RelativeWindow& window, Pooling pooling, uint8_t* bytes) const;

 private:
  Projection projection_;
  Codebook codebook_;
  Buffer<float> gains_, offsets_;  // z = point × gain + offset, for each word and dimension
};

}  // namespace fernery
