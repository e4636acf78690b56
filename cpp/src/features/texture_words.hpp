// How much of each of a few dozen textures lies around a pixel: a histogram of textons.
//
// Each cell of a filter pyramid's level 1 is shared among the words by a softmax of linear scores of some of
// its planes. That is a soft assignment to the nearest cluster, and if no turn changes those planes, none
// changes the words. The shares are pooled as the pyramid's planes are, and stored as roots.
#pragma once

#include "fernery/core/archive.hpp"
#include "fernery/features/filter_pyramid.hpp"

namespace fernery {

class TextureWords {
 public:
  /// Of the cells that are assigned. Their shares are kept only once pooled, from the next level up.
  static constexpr int kLevel = 1;
  /// There is a whole number of blocks of this many words.
  static constexpr int kBlock = 8;
  static constexpr int kMaxWords = 128, kMaxInputs = 32;

  /// No words.
  TextureWords() = default;
  /// For the pyramids of images with so many channels. An empty archive gives no words.
  TextureWords(const Archive& archive, int channels);

  int size() const { return static_cast<int>(weights_.size() / (planes_.size() + 1)); }
  /// A plane for each word at each of the pyramid's levels above kLevel, and none at the others. They depend
  /// on no pixel past FilterPyramid::margin.
  std::vector<CellPlanes> pool(const FilterPyramid& filters, const Execution& execution) const;

 private:
  std::vector<int32_t> planes_;
  std::vector<float> weights_;  // [plane, then the bias][word], as logarithms to base 2
};

}  // namespace fernery
