// The watershed of the relief, upside down: each voxel climbs by the steepest way to a summit, and a plateau
// is crossed by the shortest way to its exit. Hills that rise little above a pass are then joined across it.
#pragma once

#include "tasks/objects/relief.hpp"
#include "tasks/objects/voxels.hpp"

namespace fernery::objects {

/// Numbers the hills that rise more than `least_rise` above every pass to a higher one, and returns their
/// count. Each is connected by faces.
int32_t number_hills(const Relief* relief, const Voxels& voxels, int least_rise, int32_t* numbers,
                     const Execution& execution);

}  // namespace fernery::objects
