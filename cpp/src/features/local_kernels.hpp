#pragma once

#include "core/dispatch.hpp"
#include "fernery/core/image.hpp"
#include "fernery/features/cell_grid.hpp"

namespace fernery {

/// Replaces each orientation by the root of itself plus a share of its opposite.
FERNERY_KERNEL(void root_cells(CellGrid& cells, float opposite));
/// Writes each descriptor as min(127, gain × v / sqrt(|v|² + floor)), where v is its weighted cells.
FERNERY_KERNEL(void assemble_normalised(const CellGrid& cells, const float* cell_weights, float floor,
                                        float gain, uint8_t* bytes));
/// Writes each value's square root as a small byte, which is at its limit for 255.
FERNERY_KERNEL(void root_bytes(const uint8_t* values, size_t count, uint8_t* roots));
/// Writes each descriptor's weighted cells as small bytes.
FERNERY_KERNEL(void assemble_signed(const CellGrid& cells, const float* cell_weights, uint8_t* bytes));
/// Red, green and blue become brightness, (r - g) / 2 and (r + g - 2b) / 4.
FERNERY_KERNEL(void to_opponent(Planes& planes));

}  // namespace fernery
