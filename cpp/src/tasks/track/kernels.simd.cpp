#include "tasks/track/kernels.hpp"

#include "core/vector.hpp"
#include "features/opponent_colours.hpp"
#include "fernery/features/hog.hpp"

FERNERY_SIMD_BEGIN

namespace {

// Count neighbouring blocks share each load of the weights; Ways sums for each hide the additions' latency.
template <int Count, int Ways>
FERNERY_INLINE void correlate_run(const CellBlock& block, int first, const float* weights, float* sums) {
  Floats totals[Count][Ways] = {};
  const int length = block.columns * kCellValues;
  for (int y = 0; y < block.rows; ++y, weights += length) {
    const float* row = block.values + y * block.stride + first * kCellValues;
    for (int i = 0; i < length; i += Ways * kLanes) {
      for (int way = 0; way < Ways; ++way) {
        const int at = i + way * kLanes;
        const Floats weight = load(weights + at);
        for (int k = 0; k < Count; ++k) totals[k][way] += weight * load(row + at + k * kCellValues);
      }
    }
  }
  for (int k = 0; k < Count; ++k) {
    for (int way = 1; way < Ways; ++way) totals[k][0] += totals[k][way];
    sums[first + k] = lane_sum(totals[k][0]);
  }
}

FERNERY_INLINE Ints colour_code(const ColourRows& colours, int i, int fern) {
  // The axes of hue are an eighth of a half turn apart from one fern to the next.
  constexpr float kCos[kColourFerns] = {1, 0.9239F, 0.7071F, 0.3827F};
  constexpr float kSin[kColourFerns] = {0, 0.3827F, 0.7071F, 0.9239F};
  // Most hues are weak, so steps are finer there: half of them lie below this strength.
  constexpr float kMiddleHue = 0.4F;
  const float shift = (fern + 0.5F) / kColourFerns;
  const Floats a = load(colours.red_green + i), b = load(colours.yellow_blue + i);
  const Floats gain = (kColourSteps - 1) / 2.F / (sqrt(a * a + b * b) + kMiddleHue);
  const float middle = (kColourSteps - 1) / 2.F + shift;
  const Ints first = truncate((kCos[fern] * a + kSin[fern] * b) * gain + middle);
  const Ints second = truncate((kCos[fern] * b - kSin[fern] * a) * gain + middle);
  const Ints light = truncate(load(colours.brightness + i) * (kColourSteps - 1.F) + shift);
  return ((fern * kColourSteps + light) * kColourSteps + first) * kColourSteps + second;
}

}  // namespace

void correlate_cells(const CellBlock& block, const float* weights, int count, float* sums) {
  int x = 0;
  for (; x + 7 <= count; x += 7) correlate_run<7, 1>(block, x, weights, sums);
  for (; x + 3 <= count; x += 3) correlate_run<3, 2>(block, x, weights, sums);
  for (; x < count; ++x) correlate_run<1, kCellValues / kLanes>(block, x, weights, sums);
}

void add_cells(const CellBlock& block, const float* taper, float step, float* weights) {
  const CellBlock cells = block;  // stores to the weights cannot change a copy
  for (int y = 0; y < cells.rows; ++y) {
    const float* values = cells.values + y * cells.stride;
    for (int x = 0; x < cells.columns; ++x, values += kCellValues, weights += kCellValues) {
      const float factor = step * *taper++;
      for (int i = 0; i < kCellValues; i += kLanes)
        store(weights + i, load(weights + i) + factor * load(values + i));
    }
  }
}

void cell_energies(const float* values, int count, float* energies) {
  for (int cell = 0; cell < count; ++cell, values += kCellValues) {
    Floats squares = {};
    for (int i = 0; i < kCellValues; i += kLanes) squares += load(values + i) * load(values + i);
    energies[cell] = lane_sum(squares);
  }
}

void centre_cells(const float* hog, int count, float* values) {
  // An orientation gathers two directions, less what clipping takes.
  constexpr float kOrientationShare = 1.7F, kUsualMean = 0.11F, kStrengthWeight = 4.5F;
  for (int cell = 0; cell < count; ++cell, hog += kHogValues, values += kCellValues) {
    // The four block sums hold the same mass as the directions, so they give the mean cheaply.
    const float mean = (hog[27] + hog[28] + hog[29] + hog[30]) * (0.5F / 0.2357F / 18);
    for (int i = 0; i < kCellValues; i += kLanes) {
      const Ints bin = lane_numbers() + i;
      const Floats share = bin < 18 ? splat(1.F) : splat(kOrientationShare);
      store(values + i, bin < kStrengthValue ? load(hog + i) - mean * share : Floats{});
    }
    values[kStrengthValue] = (mean - kUsualMean) * kStrengthWeight;
  }
}

void to_hues(float* red, float* green, float* blue, int count, float gain, float offset) {
  constexpr float kHueWeight = 2.5F, kDarkness = 60;
  for (int i = 0; i < count; i += kLanes) {
    const Floats r = min(max(load(red + i) * gain + offset, Floats{}), splat(255.F));
    const Floats g = min(max(load(green + i) * gain + offset, Floats{}), splat(255.F));
    const Floats b = min(max(load(blue + i) * gain + offset, Floats{}), splat(255.F));
    const Opponents<Floats> hue = chromaticities(r, g, b, r + g + b, kHueWeight, kDarkness);
    store(red + i, hue.red_green);
    store(green + i, hue.yellow_blue);
    store(blue + i, (r + g + b) * (1 / 765.F));
  }
}

void colour_codes(const ColourRows& colours, int count, int32_t* codes) {
  for (int fern = 0; fern < kColourFerns; ++fern) {
    for (int i = 0; i < count; i += kLanes) store(codes + fern * count + i, colour_code(colours, i, fern));
  }
}

void colour_posteriors(const ColourRows& colours, int count, const float* table, float* means) {
  for (int i = 0; i < count; i += kLanes) {
    Floats sum = {};
    for (int fern = 0; fern < kColourFerns; ++fern) sum += gather(table, colour_code(colours, i, fern));
    store(means + i, sum * (1.F / kColourFerns));
  }
}

float sum_votes(const uint16_t* codes, int stride, int ferns, int table_size, const float* votes, int count,
                float* sums) {
  // Plain loads beat gathers here, on tables that fit the first cache.
  constexpr int kRun = 8;
  for (int i = 0; i < count; i += kRun) {
    float totals[kRun] = {};
    for (int fern = 0; fern < ferns; ++fern) {
      const uint16_t* code = codes + fern * stride + i;
      const float* table = votes + fern * table_size;
      for (int k = 0; k < kRun; ++k) totals[k] += table[code[k]];
    }
    std::copy_n(totals, kRun, sums + i);
  }
  Floats largest = splat(sums[0]);
  for (int i = 0; i < count; i += kLanes)
    largest = lane_numbers() < count - i ? max(largest, load(sums + i)) : largest;
  return lane_max(largest);
}

FERNERY_SIMD_END
