// The tracker's inner loops.
#pragma once

#include "core/dispatch.hpp"
#include "fernery/core/memory.hpp"

namespace fernery {

/// A cell holds 27 gradient bins, their strength, its brightness, two of hue and a 0.
constexpr int kStrengthValue = 27, kBrightnessValue = 28, kHueValues = 29, kCellValues = 32;

constexpr int kColourFerns = 4, kColourSteps = 16, kColourCodes = kColourSteps * kColourSteps * kColourSteps;

/// Runs of samples, each padded to whole vectors. Brightness is from 0 to 1.
struct ColourRows {
  const float *red_green, *yellow_blue, *brightness;
};

/// columns × rows cells inside a larger map, whose rows are `stride` floats apart.
struct CellBlock {
  const float* values;
  ptrdiff_t stride;
  int columns, rows;
};

/// The dot product of the weights with the block and with each of the `count` - 1 blocks to its right.
FERNERY_KERNEL(void correlate_cells(const CellBlock& block, const float* weights, int count, float* sums));

/// weights += step × block, with each cell's step scaled by its taper.
FERNERY_KERNEL(void add_cells(const CellBlock& block, const float* taper, float step, float* weights));

/// Each cell's sum of squares.
FERNERY_KERNEL(void cell_energies(const float* values, int count, float* energies));

/// For `count` cells of 31 HOG values: the bins less their mean, the strength, and zeros. What all cells have
/// in common would otherwise swamp what tells them apart.
FERNERY_KERNEL(void centre_cells(const float* hog, int count, float* values));

/// In place, from red, green and blue to the rows of ColourRows. The values are first multiplied by the gain,
/// offset, and held between 0 and 255.
FERNERY_KERNEL(void to_hues(float* red, float* green, float* blue, int count, float gain, float offset));

/// codes[f × count + i] = f × kColourCodes + fern f's code for sample i. The count is whole vectors.
FERNERY_KERNEL(void colour_codes(const ColourRows& colours, int count, int32_t* codes));

/// Each sample's mean, over the ferns, of the table at its codes.
FERNERY_KERNEL(void colour_posteriors(const ColourRows& colours, int count, const float* table,
                                      float* means));

/// sums[i] = Σ_f votes[f × table_size + codes[f × stride + i]], up to a whole vector past the count. Returns
/// the largest of the first `count`.
FERNERY_KERNEL(float sum_votes(const uint16_t* codes, int stride, int ferns, int table_size,
                               const float* votes, int count, float* sums));

}  // namespace fernery
