// Regions of interest from class labels alone (Bosch, Zisserman and Muñoz, ICCV 2007).
//
// Every region starts as the whole image. The images of a class are visited in turn; with the other regions
// fixed, each takes the window whose `neighbours` most similar regions have the largest summed kernel. This
// stops when nothing moves, or after ten rounds.
//
// Two departures keep it fast. A class of over 32 images is dealt into groups of at most 32, so that time
// grows with the number of images and not with its square. And the window slides 20 pixels at a time before
// it is refined on the 10-pixel grid; see window_search.hpp.
#pragma once

#include "fernery/core/threads.hpp"
#include "tasks/classify/paper/describer.hpp"

namespace fernery {

/// A box for each image, in working pixels. The kernel is exp(-distance / beta).
std::vector<Box> find_regions(const PaperDescriber& describer, Span<const DescribedImage* const> images,
                              Span<const int32_t> labels, int neighbours, float beta,
                              const Execution& execution);

}  // namespace fernery
