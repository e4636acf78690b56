// Tries a shape at every place, angle and size, in coarse levels of a frame.
#pragma once

#include "tasks/planar/shape.hpp"

namespace fernery::planar {

/// Rough poses whose score, the mean response of the shape's edges, is a local peak and at least `least`.
/// They come best first, and each level gives no more than its area can hold.
std::vector<Placement> search(const Shape& shape, const ScaleSpace& frame, float least_zoom, float most_zoom,
                              float least);

}  // namespace fernery::planar
