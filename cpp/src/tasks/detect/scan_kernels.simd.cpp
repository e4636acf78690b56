#include "tasks/detect/scan_kernels.hpp"

#include "core/vector.hpp"
#include "tasks/detect/draft.hpp"

FERNERY_SIMD_BEGIN

using detection::Hit;
using detection::Program;

namespace {

using Chars = Vector<int8_t>;

// Sums are held between these, and a rejected window stays at the lower one.
constexpr int16_t kRejected = -32000, kHighest = 32000;

FERNERY_INLINE Chars passes(const int32_t* test, const uint8_t* corner) {
  return (Chars)(load<Bytes>(corner + test[0]) - load<Bytes>(corner + test[1])) > (Chars)splat(test[2]);
}

// Every test of a tree is made for every window, and the outcomes then select among the votes.
template <int Depth>
struct TreeVotes {
  const int32_t* words;

  template <int Node>
  static FERNERY_INLINE Chars below(const int32_t* tree, const uint8_t* corner) {
    constexpr int kSplits = (1 << Depth) - 1;
    if constexpr (Node >= kSplits) {
      return (Chars)splat(tree[2 * kSplits + Node]);
    } else {
      const Chars left = below<2 * Node + 1>(tree, corner), right = below<2 * Node + 2>(tree, corner);
      return passes(tree + 3 * Node, corner) ? right : left;
    }
  }
  FERNERY_INLINE Chars operator()(size_t tree, const uint8_t* corner) const {
    return below<0>(words + tree * detection::tree_words(Depth), corner);
  }
};

struct FernVotes {
  const Program& program;

  FERNERY_INLINE Chars operator()(size_t fern, const uint8_t* corner) const {
    Bytes codes = {};
    for (int bit = program.depth - 1; bit >= 0; --bit)
      codes = codes + codes - (Bytes)passes(&program.words[3 * (fern * program.depth + bit)], corner);
    const int8_t* table = &program.tables[fern << program.depth];
    uint8_t lanes[kBytes];
    store(lanes, codes);
    for (uint8_t& lane : lanes) lane = table[lane];
    return load<Chars>(lanes);
  }
};

// The running sums of the windows in even and in odd lanes.
struct Sums {
  Shorts even, odd;

  template <class Votes>
  FERNERY_INLINE void add_step(const Votes& votes, size_t step, const uint8_t* corner) {
    for (int k = 0; k < kCascadeStep; ++k) {
      const auto pairs = (Vector<uint16_t>)votes(step * kCascadeStep + k, corner);
      even += (Shorts)(pairs << 8) >> 8;
      odd += (Shorts)pairs >> 8;
    }
    even = min(even, splat(kHighest));
    odd = min(odd, splat(kHighest));
  }
  // False if no window is left.
  FERNERY_INLINE bool reject(int16_t floor) {
    const Shorts even_out = even < floor, odd_out = odd < floor;
    even = even_out ? splat(kRejected) : even;
    odd = odd_out ? splat(kRejected) : odd;
    return lane_bits((Chars)(even_out & odd_out)) != ~uint64_t{0} >> (64 - kBytes);
  }
};

template <class Votes>
void scan_with(const Votes& votes, const Program& program, const CellMap& grid, const IntBox& corners,
               std::vector<Hit>& hits) {
  Shorts pair_starts = {};
  for (int lane = 0; lane < kBytes / 2; ++lane) pair_starts[lane] = static_cast<int16_t>(2 * lane);
  const size_t steps = program.floors.size();
  const int16_t* floors = program.floors.data();
  for (int y = corners.y0; y < corners.y1; ++y) {
    for (int x = corners.x0; x < corners.x1; x += kBytes) {
      const auto present = static_cast<int16_t>(corners.x1 - x);
      Sums sums = {pair_starts < present ? Shorts{} : splat(kRejected),
                   pair_starts + 1 < present ? Shorts{} : splat(kRejected)};
      const uint8_t* corner = grid.at(0, x, y);
      size_t step = 0;
      for (; step < steps; ++step) {
        sums.add_step(votes, step, corner);
        if (!sums.reject(floors[step])) break;
      }
      if (step < steps) continue;
      int16_t totals[2][kBytes / 2];
      store(totals[0], sums.even);
      store(totals[1], sums.odd);
      for (int lane = 0; lane < kBytes; ++lane) {
        const int16_t total = totals[lane % 2][lane / 2];
        if (total != kRejected) hits.push_back({x + lane, y, static_cast<float>(total)});
      }
    }
  }
}

template <class Votes>
void trace_with(const Votes& votes, const Program& program, const CellMap& grid, float* trace) {
  Sums sums = {};
  for (size_t step = 0; step < program.floors.size(); ++step) {
    sums.add_step(votes, step, grid.at(0, 0, 0));
    sums.even = max(sums.even, splat(kRejected));
    sums.odd = Shorts{};
    trace[step] = sums.even[0];
  }
}

template <class Use>
void with_votes(const Program& program, const Use& use) {
  const int32_t* words = program.words.data();
  if (!program.tables.empty()) return use(FernVotes{program});
  if (program.depth == 1) return use(TreeVotes<1>{words});
  if (program.depth == 2) return use(TreeVotes<2>{words});
  if (program.depth == 3) return use(TreeVotes<3>{words});
  use(TreeVotes<detection::kMaxTreeDepth>{words});
}

}  // namespace

void run_cascade(const Program& program, const CellMap& grid, const IntBox& corners, std::vector<Hit>& hits) {
  with_votes(program, [&](const auto& votes) { scan_with(votes, program, grid, corners, hits); });
}

void trace_cascade(const Program& program, const CellMap& grid, float* sums) {
  with_votes(program, [&](const auto& votes) { trace_with(votes, program, grid, sums); });
}

void correlate_cells(const detection::CellTemplate& filter, const CellMap& grid, const IntBox& corners,
                     Plane<float>& responses) {
  constexpr int kAbreast = 5;  // rows of windows, whose sums do not wait for each other
  responses.resize(corners.x1 - corners.x0, corners.y1 - corners.y0);
  for (int y = corners.y0; y < corners.y1; y += kAbreast) {
    for (int x = corners.x0; x < corners.x1; x += kLanes) {
      const uint8_t* starts[kAbreast];
      for (int k = 0; k < kAbreast; ++k) starts[k] = grid.at(0, x, std::min(y + k, corners.y1 - 1));
      Floats sums[kAbreast] = {};
      const float* weight = filter.weights;
      for (int row = 0; row < filter.rows; ++row) {
        for (int plane = 0; plane < grid.planes(); ++plane) {
          const ptrdiff_t first = CellMap::offset(grid.planes(), plane, 0, row);
          for (ptrdiff_t at = first; at < first + filter.columns; ++at, ++weight) {
            for (int k = 0; k < kAbreast; ++k) sums[k] += *weight * to_floats(widen(starts[k] + at));
          }
        }
      }
      for (int k = 0; k < kAbreast; ++k)
        store(responses.row(std::min(y + k, corners.y1 - 1) - corners.y0) + x - corners.x0, sums[k]);
    }
  }
}

void multiply_cells(const uint8_t* cells, size_t length, const int8_t* rows, size_t count,
                    int32_t* products) {
  constexpr size_t kAbreast = 4;
  for (size_t first = 0; first < count; first += kAbreast) {
    const int8_t* starts[kAbreast];
    for (size_t k = 0; k < kAbreast; ++k) starts[k] = rows + std::min(first + k, count - 1) * length;
    Ints sums[kAbreast] = {};
    for (size_t i = 0; i < length; i += kBytes) {
      for (size_t k = 0; k < kAbreast; ++k)
        sums[k] = dot4(sums[k], load<Bytes>(cells + i), load<Bytes>(starts[k] + i));
    }
    for (size_t k = 0; k < kAbreast; ++k) products[std::min(first + k, count - 1)] = lane_sum(sums[k]);
  }
}

FERNERY_SIMD_END
