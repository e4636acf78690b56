#include "features/filter_kernels.hpp"

#include "features/opponent_colours.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN
namespace {

using Words = Vector<uint16_t>;
constexpr int kCells = kBytes / 2;
constexpr uint16_t kWhole = kWholeCell, kHalf = kWhole / 2;
constexpr float kLimit = CellPlanes::kLimit;
// Brings the root of the largest size to about half of the limit.
constexpr float kRootGain = 64;

// A vector of cells is worked on as two of floats, its even and its odd cells, which needs no shuffle.
template <int Odd>
FERNERY_INLINE Floats half_of(Shorts cells) {
  return to_floats((Odd != 0 ? (Ints)cells : (Ints)((Vector<uint32_t>)cells << 16)) >> 16);
}
FERNERY_INLINE Shorts interleave(Floats even, Floats odd) {
  return (Shorts)((nearest(even) & 0xFFFF) | (Ints)((Vector<uint32_t>)nearest(odd) << 16));
}
FERNERY_INLINE Floats limited(Floats v) { return min(max(v, splat(-kLimit)), splat(kLimit)); }
FERNERY_INLINE void store_shorts(int16_t* to, Ints v) {
  store(to, __builtin_convertvector(v, Vector<int16_t, kLanes>));
}
FERNERY_INLINE Shorts mean(Shorts a, Shorts b) { return (a + b) >> 1; }

constexpr int kFilters = static_cast<int>(FilterPlane::count);

template <int Odd>
FERNERY_INLINE void filter_half(const int16_t* cells, const int16_t* blurred, ptrdiff_t stride,
                                Floats (&out)[kFilters]) {
  const auto centre = load<Shorts>(blurred), left = load<Shorts>(blurred - 1);
  const auto right = load<Shorts>(blurred + 1), up = load<Shorts>(blurred - stride);
  const auto down = load<Shorts>(blurred + stride);
  const Floats gx = half_of<Odd>(right - left), gy = half_of<Odd>(down - up);
  const Floats xx = 2 * half_of<Odd>(mean(left, right) - centre),
               yy = 2 * half_of<Odd>(mean(up, down) - centre);
  const Floats xy2 =
      half_of<Odd>(mean(load<Shorts>(blurred - stride - 1), load<Shorts>(blurred + stride + 1)) -
                   mean(load<Shorts>(blurred - stride + 1), load<Shorts>(blurred + stride - 1)));
  const Floats gap = sqrt((xx - yy) * (xx - yy) + xy2 * xy2);
  const Floats square = gx * gx + gy * gy, root = kRootGain * sqrt(sqrt(square)), share = root / (square + 1);
  const Floats cosine = (gx * gx - gy * gy) * share, sine = 2 * gx * gy * share;
  Floats* next = out + 1;  // in the order of FilterPlane
  *next++ = limited(xx + yy + gap);
  *next++ = limited(xx + yy - gap);
  *next++ = root;
  *next++ = max(cosine, Floats{});
  *next++ = max(-cosine, Floats{});
  *next++ = max(sine, Floats{});
  *next++ = max(-sine, Floats{});
  *next++ = kRootGain * sqrt(abs(half_of<Odd>(load<Shorts>(cells) - centre)));
  *next = limited(kRootGain * sqrt(gap));
}

template <int Odd>
FERNERY_INLINE Floats gradient_half(Shorts across, Shorts down) {
  const Floats gx = half_of<Odd>(across), gy = half_of<Odd>(down);
  return kRootGain * sqrt(sqrt(gx * gx + gy * gy));
}

using Tests = Span<const BoxRuns::Test>;

// Each step is taken for so many tests before the next. Their trips to memory then overlap, and no load has
// to wait for the two stores that it straddles.
constexpr size_t kBatch = 16;

// BoxTest::byte of kCells cells.
FERNERY_INLINE Words respond_cells(const BoxRuns::Test& test, ptrdiff_t at) {
  const Shorts response = load<Shorts>(test.first + at) + load<Shorts>(test.second + at) * test.sign;
  const Words above = (Words)max(response, splat(test.low)) - static_cast<uint16_t>(test.low);
  return min(above >> test.shift, splat<uint16_t>(255));
}

// For each test, the bytes of at least so many cells, interpolated between two rows.
template <size_t Room>
FERNERY_INLINE void respond_between_rows(const BoxRun run, Tests tests, int cells, uint16_t (*values)[Room]) {
  const auto below = static_cast<uint16_t>(run.down), above = static_cast<uint16_t>(kWhole - run.down);
  for (size_t t = 0; t < tests.size(); ++t) {
    const BoxRuns::Test test = tests[t];
    for (int i = 0; i < cells; i += kCells) {
      Words bytes = respond_cells(test, run.offset + i);
      if (below != 0) {
        const Words next = respond_cells(test, run.offset + run.stride + i);
        bytes = (bytes * above + next * below + kHalf) / kWhole;
      }
      store(values[t] + i, bytes);
    }
  }
}

FERNERY_INLINE Tests batch_from(Tests tests, size_t first) {
  return tests.subspan(first, std::min(kBatch, tests.size() - first));
}

FERNERY_INLINE uint8_t between(uint16_t left, uint16_t right, uint16_t weight) {
  return static_cast<uint16_t>(left * kWhole + (right - left) * weight + kHalf) / kWhole;
}

// Points `Step` cells apart.
template <int Step, int Count>
FERNERY_INLINE void respond_sparsely(const BoxRun run, Tests tests, uint8_t* __restrict bytes) {
  alignas(kBytes) uint16_t values[kBatch][Count * Step + kCells] = {};
  const uint16_t weight = run.across;
  for (size_t first = 0; first < tests.size(); first += kBatch) {
    const Tests batch = batch_from(tests, first);
    respond_between_rows(run, batch, (run.count - 1) * Step + (weight == 0 ? 1 : 2), values);
    for (size_t t = 0; t < batch.size(); ++t) {
      uint8_t* own = bytes + ptrdiff_t{batch[t].number} * kBoxRun;
      for (ptrdiff_t i = 0; i < Count; ++i)
        own[i] = between(values[t][i * Step], values[t][i * Step + 1], weight);
    }
  }
}

// `Points` to a cell. They are made a Unit of bytes at a time, the even and the odd ones each in the 16-bit
// fields of one integer, from the Unit that holds the first point.
template <int Points, class Unit, int Count>
FERNERY_INLINE void respond_densely(const BoxRun run, Tests tests, uint8_t* __restrict bytes) {
  constexpr int kStep = kWhole / Points, kSize = sizeof(Unit), kUnits = Count / kSize + 1;
  constexpr int kUnitsInCell = Points / kSize;
  constexpr auto kOnes = static_cast<Unit>(0x0001000100010001), kRamp = static_cast<Unit>(0x0006000400020000);
  constexpr Unit kLowBytes = kOnes * 0xFF;
  alignas(kBytes) uint16_t values[kBatch][round_up(Count / Points + 2, kCells)] = {};
  Unit points[kBatch][kUnits];
  const unsigned skipped = run.across / kStep, first_unit = kUnitsInCell > 1 ? skipped / kSize : 0;
  const Unit weights = run.across % kStep * kOnes + kStep * kRamp;
  for (size_t first = 0; first < tests.size(); first += kBatch) {
    const Tests batch = batch_from(tests, first);
    respond_between_rows(run, batch, (run.across + (run.count - 1) * kStep) / kWhole + 2, values);
    for (size_t t = 0; t < batch.size(); ++t) {
      for (unsigned i = 0; i < kUnits; ++i) {
        const unsigned cell = (first_unit + i) / kUnitsInCell, part = (first_unit + i) % kUnitsInCell;
        const Unit left = values[t][cell], rise = values[t][cell + 1] - left;
        const Unit even = (left * kWhole + kHalf + rise * part * kSize * kStep) * kOnes + rise * weights;
        const Unit odd = even + rise * (kStep * kOnes);
        points[t][i] = (even / kWhole & kLowBytes) | (odd / kWhole & kLowBytes) << 8;
      }
    }
    for (size_t t = 0; t < batch.size(); ++t) {
      std::memcpy(bytes + ptrdiff_t{batch[t].number} * kBoxRun,
                  reinterpret_cast<const uint8_t*>(points[t]) + skipped % kSize, Count);
    }
  }
}

template <int Count>
void respond_points(const BoxRun& run, Tests tests, int spacing, uint8_t* bytes) {
  switch (spacing) {
    case 3:
      return respond_sparsely<8, Count>(run, tests, bytes);
    case 2:
      return respond_sparsely<4, Count>(run, tests, bytes);
    case 1:
      return respond_sparsely<2, Count>(run, tests, bytes);
    case 0:
      return respond_sparsely<1, Count>(run, tests, bytes);
    case -1:
      return respond_densely<2, uint16_t, Count>(run, tests, bytes);
    case -2:
      return respond_densely<4, uint32_t, Count>(run, tests, bytes);
    case -3:
      return respond_densely<8, uint64_t, Count>(run, tests, bytes);
    case -4:
      return respond_densely<16, uint64_t, Count>(run, tests, bytes);
    default:
      return respond_densely<32, uint64_t, Count>(run, tests, bytes);
  }
}

// In each lane, the responses of a cell and its right neighbour.
FERNERY_INLINE Shorts respond_pairs(const int16_t* first, const int16_t* second, int sign, Ints cells) {
  const auto own = (Shorts)gather<2>(first, cells);
  return sign == 0 ? own : own + (Shorts)gather<2>(second, cells) * static_cast<int16_t>(sign);
}

}  // namespace

void store_cells(const float* values, int width, int16_t* cells) {
  for (int x = 0; x < width; x += kLanes)
    store_shorts(cells + x, nearest(limited(load(values + x) * FilterPyramid::kUnit)));
}

void split_chromaticity(float* red, float* green, float* blue, int width) {
  constexpr float kWeight = 384, kDarkness = 96;
  for (int x = 0; x < width; x += kLanes) {
    const Floats r = load(red + x), g = load(green + x), b = load(blue + x);
    const auto [red_green, yellow_blue] =
        chromaticities(r, g, b, abs(r) + abs(g) + abs(b), kWeight, kDarkness);
    store(red + x, 0.299F * r + 0.587F * g + 0.114F * b);
    store(green + x, red_green);
    store(blue + x, yellow_blue);
  }
}

void halve_cells(const int16_t* cells, ptrdiff_t stride, int width, int16_t* halved) {
  const auto rise = (Shorts)splat<int32_t>(1 | 3 << 16), fall = (Shorts)splat<int32_t>(3 | 1 << 16);
  for (ptrdiff_t x = 0; x < width; x += kLanes) {
    const int16_t *left = cells + 2 * x - 1, *right = left + 2;
    Ints sum = splat(32);
    sum = dot2(sum, load<Shorts>(left - stride) + load<Shorts>(left + 2 * stride), rise);
    sum = dot2(sum, load<Shorts>(right - stride) + load<Shorts>(right + 2 * stride), fall);
    sum = dot2(sum, load<Shorts>(left) + load<Shorts>(left + stride), rise * 3);
    sum = dot2(sum, load<Shorts>(right) + load<Shorts>(right + stride), fall * 3);
    store_shorts(halved + x, sum >> 6);
  }
}

void blur_cells(const int16_t* cells, ptrdiff_t stride, int width, int16_t* blurred) {
  for (int x = 0; x < width; x += kCells) {
    Shorts rows[3];
    for (int k = 0; k < 3; ++k) {
      const int16_t* at = cells + x + (k - 1) * stride;
      rows[k] = mean(mean(load<Shorts>(at - 1), load<Shorts>(at + 1)), load<Shorts>(at));
    }
    store(blurred + x, mean(mean(rows[0], rows[2]), rows[1]));
  }
}

void filter_cells(const int16_t* cells, int16_t* blurred, ptrdiff_t stride, ptrdiff_t plane_size, int width) {
  for (int x = 0; x < width; x += kCells) {
    Floats even[kFilters], odd[kFilters];
    filter_half<0>(cells + x, blurred + x, stride, even);
    filter_half<1>(cells + x, blurred + x, stride, odd);
    for (int f = 1; f < kFilters; ++f) store(blurred + f * plane_size + x, interleave(even[f], odd[f]));
  }
}

void gradient_cells(const int16_t* cells, ptrdiff_t stride, int width, int16_t* roots) {
  for (int x = 0; x < width; x += kCells) {
    const Shorts across = load<Shorts>(cells + x + 1) - load<Shorts>(cells + x - 1);
    const Shorts down = load<Shorts>(cells + x + stride) - load<Shorts>(cells + x - stride);
    store(roots + x, interleave(gradient_half<0>(across, down), gradient_half<1>(across, down)));
  }
}

void response_bytes(const int16_t* __restrict responses, size_t count, BoxTest test,
                    uint8_t* __restrict bytes) {
  for (size_t i = 0; i < count; ++i) bytes[i] = test.byte(responses[i]);
}

void respond_run(const BoxRun& run, Span<const BoxRuns::Test> tests, int spacing, uint8_t* bytes) {
  if (run.count <= kBoxRun / 2) return respond_points<kBoxRun / 2>(run, tests, spacing, bytes);
  respond_points<kBoxRun>(run, tests, spacing, bytes);
}

void respond_places(const int16_t* first, const int16_t* second, int sign, ptrdiff_t stride,
                    const BoxPlaces& places, int16_t* responses) {
  for (size_t i = 0; i < places.count; i += kLanes) {
    const auto cells = load<Ints>(places.cells.data() + i);
    Ints sum = dot2(splat(kWhole * kWhole / 2), respond_pairs(first, second, sign, cells),
                    load<Shorts>(places.upper.data() + 2 * i));
    if (stride != 0)
      sum = dot2(sum, respond_pairs(first + stride, second + stride, sign, cells),
                 load<Shorts>(places.lower.data() + 2 * i));
    const auto values = __builtin_convertvector(sum >> 12, Vector<int16_t, kLanes>);
    if (i + kLanes <= places.count) {
      store(responses + i, values);
    } else {
      std::memcpy(responses + i, &values, (places.count - i) * sizeof(int16_t));
    }
  }
}

FERNERY_SIMD_END
