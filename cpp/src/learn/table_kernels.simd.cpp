#include "learn/table_kernels.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN
namespace {

FERNERY_INLINE Ints widen_cells(const uint8_t* cells) { return widen(cells); }
FERNERY_INLINE Ints widen_cells(const uint16_t* cells) {
  return __builtin_convertvector(load<Vector<uint16_t, kLanes>>(cells), Ints);
}

template <int Count>
FERNERY_INLINE void combine_vectors(Span<const TestWord> test, const float* table, size_t stride,
                                    float* responses) {
  Floats sums[Count] = {};
  for (const TestWord term : test) {
    const float* column = table + term_column(term) * stride;
    const auto weight = static_cast<float>(term_weight(term));
    for (int v = 0; v < Count; ++v) sums[v] += weight * load(column + v * kLanes);
  }
  for (int v = 0; v < Count; ++v) store(responses + v * kLanes, sums[v]);
}

// Two columns at a time, as the two shorts of each int.
template <int Count>
FERNERY_INLINE void combine_vectors(Span<const TestWord> test, const uint8_t* table, size_t stride,
                                    float* responses) {
  Ints sums[Count] = {};
  for (size_t i = 0; i < test.size(); i += 2) {
    const TestWord first = test[i], second = i + 1 < test.size() ? test[i + 1] : 0;
    const uint8_t *a = table + term_column(first) * stride, *b = table + term_column(second) * stride;
    const auto weights =
        (Shorts)splat<int32_t>((term_weight(first) & 0xFFFF) + term_weight(second) * 0x10000);
    for (int v = 0; v < Count; ++v)
      sums[v] = dot2(sums[v], (Shorts)(widen(a + v * kLanes) | widen(b + v * kLanes) << 16), weights);
  }
  for (int v = 0; v < Count; ++v) store(responses + v * kLanes, to_floats(sums[v]));
}

#if FERNERY_VECTOR_BYTES > 16
// A whole vector of bytes from four columns at a time. dot4 wants small weights and signed values, so a term
// w x is taken as |w| s plus a constant, where s is x - 128, or 127 - x if w is negative.
FERNERY_INLINE void combine_whole(Span<const TestWord> test, const uint8_t* table, size_t stride,
                                  size_t count, float* responses) {
  struct Quad {
    const uint8_t* columns[4];
    uint32_t flips[4], weights;
  };
  constexpr size_t kQuads = 32;
  Quad quads[kQuads];
  for (size_t first = 0; first < test.size(); first += 4 * kQuads) {
    const size_t used = std::min(kQuads, ceil_div(test.size() - first, 4));
    int32_t constant = 0;
    for (size_t k = 0; k < 4 * used; ++k) {
      const TestWord term = first + k < test.size() ? test[first + k] : 0;
      const int weight = term_weight(term), negative = weight < 0;
      Quad& quad = quads[k / 4];
      quad.columns[k % 4] = table + term_column(term) * stride;
      quad.flips[k % 4] = 0x80808080 - negative * 0x01010101U;
      quad.weights = (k % 4 == 0 ? 0 : quad.weights >> 8) | static_cast<uint32_t>(std::abs(weight)) << 24;
      constant += weight * (128 - negative);
    }
    for (size_t i = 0; i < count; i += kBytes) {
      Ints sums[4] = {splat(constant), splat(constant), splat(constant), splat(constant)};
      for (const Quad& quad : Span<const Quad>(quads, used)) {
        Register v[4];
        for (int k = 0; k < 4; ++k)
          v[k] = load<Register>(quad.columns[k] + i) ^ (Register)splat(quad.flips[k]);
        const Register pairs[] = {
            FERNERY_X86(unpacklo_epi8)(v[0], v[1]), FERNERY_X86(unpacklo_epi8)(v[2], v[3]),
            FERNERY_X86(unpackhi_epi8)(v[0], v[1]), FERNERY_X86(unpackhi_epi8)(v[2], v[3])};
        const auto weights = (Bytes)splat(quad.weights);
        for (int k = 0; k < 4; k += 2) {
          sums[k] = dot4(sums[k], weights, (Bytes)FERNERY_X86(unpacklo_epi16)(pairs[k], pairs[k + 1]));
          sums[k + 1] =
              dot4(sums[k + 1], weights, (Bytes)FERNERY_X86(unpackhi_epi16)(pairs[k], pairs[k + 1]));
        }
      }
      // Unpacking works within 16 bytes, so sums[k] has the k-th four examples of every sixteen.
      using Four = Vector<float, 4>;
      float values[4][kLanes];
      for (int k = 0; k < 4; ++k) store(values[k], to_floats(sums[k]));
      for (int at = 0; at < kBytes; at += 4) {
        const Four earlier = first == 0 ? Four{} : load<Four>(responses + i + at);
        store(responses + i + at, earlier + load<Four>(&values[at / 4 % 4][at / 16 * 4]));
      }
    }
  }
}
#endif

template <class T>
FERNERY_INLINE void combine(Span<const TestWord> test, const T* table, size_t stride, size_t count,
                            float* responses) {
  size_t i = 0;
#if FERNERY_VECTOR_BYTES > 16
  if constexpr (sizeof(T) == 1) {
    if (count >= 2 * kBytes) {
      i = count / kBytes * kBytes;
      combine_whole(test, table, stride, i, responses);
    }
  }
#endif
  for (; i + 8 * kLanes <= count; i += 8 * kLanes) combine_vectors<8>(test, table + i, stride, responses + i);
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) combine_vectors<2>(test, table + i, stride, responses + i);
  for (; i + kLanes <= count; i += kLanes) combine_vectors<1>(test, table + i, stride, responses + i);
  if (i == count) return;
  if (count >= kLanes)
    return combine_vectors<1>(test, table + count - kLanes, stride, responses + count - kLanes);
  for (; i < count; ++i) {
    std::conditional_t<std::is_integral_v<T>, int32_t, float> sum = 0;
    for (const TestWord term : test) sum += term_weight(term) * table[term_column(term) * stride + i];
    responses[i] = static_cast<float>(sum);
  }
}

template <class Cell>
FERNERY_INLINE void sum_rows(const Cell* cells, const uint32_t* codes, int ferns, int bits, int classes,
                             uint32_t* sums) {
  using Sums = Vector<uint32_t>;
  constexpr int kFernsAhead = 6;
  for (int c = 0; c < classes; c += kLanes) store(sums + c, Sums{});
  const auto row_of = [&](size_t fern) { return cells + ((fern << bits) + codes[fern]) * classes; };
  for (int fern = 0; fern < ferns; ++fern) {
    // A large table's rows come from memory, and are too short for the processor to foresee.
    const Cell *row = row_of(fern), *later = row_of(std::min(fern + kFernsAhead, ferns - 1));
    for (int c = 0; c < classes; c += kLanes) {
      __builtin_prefetch(later + c);
      store(sums + c, load<Sums>(sums + c) + (Sums)widen_cells(row + c));
    }
  }
}

// Four perfect shuffles transpose 16 × 16 bytes.
FERNERY_INLINE void transpose_block(const uint8_t* const* rows, size_t column, uint8_t* to, size_t stride) {
  using Line = Vector<uint8_t, 16>;
  Line lines[16], next[16];
  for (int r = 0; r < 16; ++r) lines[r] = load<Line>(rows[r] + column);
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
#pragma GCC unroll 8
    for (int r = 0; r < 8; ++r) {
      const Line a = lines[r], b = lines[r + 8];
#ifdef __x86_64__
      next[2 * r] = (Line)_mm_unpacklo_epi8((__m128i)a, (__m128i)b);
      next[2 * r + 1] = (Line)_mm_unpackhi_epi8((__m128i)a, (__m128i)b);
#else
      for (int i = 0; i < 32; ++i) next[2 * r + i / 16][i % 16] = (i % 2 == 0 ? a : b)[i / 2];
#endif
    }
#pragma GCC unroll 16
    for (int r = 0; r < 16; ++r) lines[r] = next[r];
  }
  for (int c = 0; c < 16; ++c) store(to + (column + c) * stride, lines[c]);
}

}  // namespace

void combine_floats(Span<const TestWord> test, const float* table, size_t stride, size_t count,
                    float* responses) {
  combine(test, table, stride, count, responses);
}

void combine_bytes(Span<const TestWord> test, const uint8_t* table, size_t stride, size_t count,
                   float* responses) {
  combine(test, table, stride, count, responses);
}

float respond_to_row(Span<const TestWord> test, const float* row) {
  Floats sums = {};
  for (size_t i = 0; i < test.size(); i += kLanes) {
    const auto terms =
        (Vector<uint32_t>)(load<Ints>(&test[i]) & (lane_numbers() < static_cast<int>(test.size() - i)));
    sums += to_floats((Ints)(terms << 24) >> 24) * gather(row, (Ints)(terms >> 8));
  }
  return lane_sum(sums);
}

void respond_by_tiles(const uint8_t* weights, size_t tiles, Span<const float> row, float* responses) {
  constexpr int kCount = std::min(kTileTests / kLanes, 8);
  for (size_t first = 0; first < tiles * kTileTests; first += kCount * kLanes) {
    const uint8_t* column = weights + first / kTileTests * kTileTests * row.size() + first % kTileTests;
    Floats sums[kCount] = {};
    for (const float value : row) {
      for (int v = 0; v < kCount; ++v) sums[v] += value * to_floats(widen(column + v * kLanes) - kWeightBias);
      column += kTileTests;
    }
    for (int v = 0; v < kCount; ++v) store(responses + first + v * kLanes, sums[v]);
  }
}

void pack_codes(const float* responses, const float* thresholds, int ferns, int bits, uint32_t* codes) {
  for (int fern = 0; fern < ferns; ++fern, responses += bits, thresholds += bits) {
    uint64_t code = 0;
    for (int bit = 0; bit < bits; bit += kLanes)
      code |= lane_bits(load(responses + bit) > load(thresholds + bit)) << bit;
    codes[fern] = code & ((1U << bits) - 1);
  }
}

void find_bins(const float* values, size_t count, const float* edges, uint8_t* bins) {
  constexpr size_t kTogether = 8;  // searches that advance in step, to hide each other's latency
  for (size_t i = 0; i < count; i += kTogether) {
    uint32_t found[kTogether] = {};
#pragma GCC unroll 8
    for (uint32_t step = 128; step > 0; step /= 2) {
#pragma GCC unroll 8
      for (size_t k = 0; k < kTogether; ++k)
        found[k] +=
            static_cast<uint32_t>(edges[found[k] + step - 1] < values[std::min(i + k, count - 1)]) * step;
    }
    for (size_t k = 0; k < std::min(kTogether, count - i); ++k) bins[i + k] = found[k];
  }
}

void transpose_bytes(Span<const uint8_t* const> rows, size_t columns, uint8_t* to, size_t stride) {
  constexpr size_t kSide = 16, kBand = 64;
  const size_t count = rows.size();
  if (count < kSide || columns < kSide) {
    for (size_t c = 0; c < columns; ++c)
      for (size_t r = 0; r < count; ++r) to[c * stride + r] = rows[r][c];
    return;
  }
  // The last blocks overlap those before them.
  for (size_t band = 0; band < count; band += kBand) {
    for (size_t c = 0; c < columns; c += kSide) {
      for (size_t r = band; r < std::min(count, band + kBand); r += kSide) {
        const size_t first = std::min(r, count - kSide);
        transpose_block(&rows[first], std::min(c, columns - kSide), to + first, stride);
      }
    }
  }
}

void sum_byte_rows(const uint8_t* cells, const uint32_t* codes, int ferns, int bits, int classes,
                   uint32_t* sums) {
  sum_rows(cells, codes, ferns, bits, classes, sums);
}

void sum_word_rows(const uint16_t* cells, const uint32_t* codes, int ferns, int bits, int classes,
                   uint32_t* sums) {
  sum_rows(cells, codes, ferns, bits, classes, sums);
}

FERNERY_SIMD_END
