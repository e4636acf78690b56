// Tells a textured target that is partly hidden from another that shares some of its print.
#pragma once

#include "tasks/planar/homography.hpp"

namespace fernery::planar {

/// Whether the frame shows the reference's own paper, with other marks on it, where the pose does not match.
/// Detail is known to show down to `spacing` pixels of the frame. The mask may have no pixels.
bool print_differs(const ScaleSpace& reference, const Grey& mask, const ScaleSpace& frame,
                   const Homography& pose, float spacing);

}  // namespace fernery::planar
