// What a classifier says about one image.
#pragma once

#include <vector>

#include "fernery/core/box.hpp"

namespace fernery {

struct Classification {
  int label = 0;                     ///< the position of the likeliest class
  std::vector<float> probabilities;  ///< one a class, adding up to 1
  Box box;                           ///< the winning window in the image's pixels, or else the whole image
};

struct Assessment : Classification {
  /// From 0 to 1: the share of held-out training images that were less like the others than this one is. It
  /// is NaN if the model holds no such record.
  float familiarity = 0;
};

}  // namespace fernery
