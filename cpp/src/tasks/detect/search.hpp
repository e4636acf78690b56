// From an image to its objects: the scan, the closer looks at what survives it, and suppression.
#pragma once

#include "tasks/detect/model.hpp"
#include "tasks/detect/suppression.hpp"

namespace fernery::detection {

/// Best first, with log odds for scores. Those below `least` may be missing.
std::vector<Candidate> search(const Model& model, const ImageView& image, float least,
                              const Execution& execution);

}  // namespace fernery::detection
