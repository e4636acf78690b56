// The exact distance from each voxel of an object to the nearest voxel that is not of that object: along each
// axis in turn, the lower envelope of parabolas (Felzenszwalb and Huttenlocher, 2012), one run at a time.
#pragma once

#include "tasks/objects/voxels.hpp"

namespace fernery::objects {

/// The background gets 0. Objects are taken to go on past the grid's edge, so one that fills it gets 1e9.
void measure_depths(const int32_t* numbers, const Voxels& voxels, float* depths, const Execution& execution);

}  // namespace fernery::objects
