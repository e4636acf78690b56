// Row operations behind TextureWords. They work in whole vectors, and a share of 1 is CellPlanes::kLimit.
#pragma once

#include "core/dispatch.hpp"
#include "features/texture_words.hpp"

namespace fernery {

/// Writes row y of each plane of `shares`. `weights` is laid out as in TextureWords.
FERNERY_KERNEL(void share_among_words(const CellPlanes& cells, Span<const int32_t> planes,
                                      const float* weights, int y, CellPlanes& shares));
FERNERY_KERNEL(void root_shares(int16_t* shares, int width));

}  // namespace fernery
