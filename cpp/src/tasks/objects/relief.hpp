// What the pixel stages say of each voxel, in three bytes: a landscape whose hills are the objects.
#pragma once

#include <cstdint>

namespace fernery::objects {

struct Relief {
  uint8_t height;  ///< 0 on the background, 1 where objects meet, and 255 deep in one
  uint8_t inside;  ///< the chance of being in an object
  uint8_t shade;   ///< the image's brightness, after normalising
};

}  // namespace fernery::objects
