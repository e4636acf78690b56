// An object may be seen smaller than in training, so a whole-image classifier also looks at the middle of the
// image, closer up, and leans to the view that is surest of a class.
#pragma once

#include "fernery/features/fisher.hpp"

namespace fernery {

/// The whole image, then ever smaller windows on its centre.
Span<const RelativeWindow> zoom_windows();

/// One score for each class, from a row of standardised scores for each of zoom_windows().
std::vector<float> blend_zooms(std::vector<float> scores);

}  // namespace fernery
