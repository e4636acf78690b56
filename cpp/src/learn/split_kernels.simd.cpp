#include "learn/split_kernels.hpp"

#include <utility>

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN
namespace {

constexpr float kTiny = 1e-30F;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

FERNERY_INLINE Ints lanes_below(size_t count) {
  return lane_numbers() < static_cast<int>(std::min<size_t>(count, kLanes));
}

// With x = m × 2^e and m within √2 of 1, log m = 2 atanh((m - 1) / (m + 1)), by four terms of its series.
FERNERY_INLINE Floats x_log_x(Floats x) {
  constexpr int32_t kRootHalf = 0x3F3504F3;
  const Ints exponent = ((Ints)x - kRootHalf) >> 23;
  const auto m = (Floats)((Ints)x - exponent * (1 << 23));
  const Floats t = (m - 1) / (m + 1), u = t * t;
  return x *
         (to_floats(exponent) + t * (2.88539008F + u * (0.96179669F + u * (0.57707802F + u * 0.41219858F))));
}

template <Criterion Kind>
FERNERY_INLINE Floats term(Floats x) {
  return Kind == Criterion::gini ? x * x : x_log_x(x);
}

// A vector of cuts, to which the classes are added one by one.
template <Criterion Kind>
struct Sides {
  Floats left = {}, right = {}, left_terms = {}, right_terms = {};

  FERNERY_INLINE void add(Floats class_left, float total) {
    const Floats class_right = max(total - class_left, Floats{});
    left += class_left;
    right += class_right;
    left_terms += term<Kind>(class_left);
    right_terms += term<Kind>(class_right);
  }
  FERNERY_INLINE Floats score(float min_weight) const {
    const Floats score = Kind == Criterion::gini
                             ? left_terms / (left + kTiny) + right_terms / (right + kTiny)
                             : left_terms - x_log_x(left) + (right_terms - x_log_x(right));
    return min(left, right) >= min_weight ? score : splat(kNoScore);
  }
};

// The best cut so far in each lane. Of equal scores the lowest cut wins, whatever the vector's width.
struct Leaders {
  Floats scores, lows;

  FERNERY_INLINE void offer(Floats score, Floats low) {
    lows = (score > scores) | ((score == scores) & (low < lows)) ? low : lows;
    scores = max(score, scores);
  }
  FERNERY_INLINE Cut best() const {
    const float score = lane_max(scores);
    return {score, -lane_max(scores == score ? -lows : splat(-kInfinity))};
  }
};

FERNERY_INLINE Ints leaves_enough(const Node& node, Floats left_counts) {
  return (left_counts >= static_cast<float>(node.min_leaf)) &
         (left_counts <= static_cast<float>(static_cast<int64_t>(node.size()) - node.min_leaf));
}

// Tries the Count vectors of keys that start at `first`.
template <Criterion Kind, int Count>
FERNERY_INLINE void try_keys(const Node& node, const float* keys, size_t first, Leaders& leaders) {
  Floats cuts[Count];
  Sides<Kind> sides[Count];
  for (int v = 0; v < Count; ++v) cuts[v] = load(keys + first + v * kLanes);
  float top = -kInfinity;
  for (size_t slot = 0, j = 0; slot < node.totals.size(); ++slot) {
    Floats left[Count] = {};
    for (const size_t end = node.class_ends[slot]; j < end; ++j) {
      const float key = keys[node.by_class[j].slot];
      const Floats weight = splat(node.by_class[j].weight);
      top = top > key ? top : key;
      for (int v = 0; v < Count; ++v) left[v] += key <= cuts[v] ? weight : Floats{};
    }
    for (int v = 0; v < Count; ++v) sides[v].add(left[v], node.totals[slot]);
  }
  for (int v = 0; v < Count; ++v) {
    Ints valid = lanes_below(node.size() - first - v * kLanes) & (cuts[v] < top);
    if (node.min_leaf > 1) {
      Ints counts = {};
      for (size_t j = 0; j < node.size(); ++j) counts -= keys[j] <= cuts[v];
      valid &= leaves_enough(node, to_floats(counts));
    }
    leaders.offer(valid ? sides[v].score(node.min_weight) : splat(kNoScore), cuts[v]);
  }
}

template <Criterion Kind>
FERNERY_INLINE Cut cut_by_pairs(const Node& node, const float* keys) {
  Leaders leaders = {splat(kNoScore), Floats{}};
  size_t first = 0;
  for (; first + 3 * kLanes < node.size(); first += 4 * kLanes) try_keys<Kind, 4>(node, keys, first, leaders);
  for (; first + kLanes < node.size(); first += 2 * kLanes) try_keys<Kind, 2>(node, keys, first, leaders);
  if (first < node.size()) try_keys<Kind, 1>(node, keys, first, leaders);
  return leaders.best();
}

// Where a lane's block of 2 × Step lanes has it in the upper half, the last lane of the lower half; else 0.
template <int Step, int... Lane>
FERNERY_INLINE Floats lower_half_end(Floats v, std::integer_sequence<int, Lane...> /*lanes*/) {
  return Floats{((Lane & Step) != 0 ? v[(Lane & -Step & ~Step) + Step - 1] : 0.0F)...};
}

template <int Step = 1>
FERNERY_INLINE Floats running_sum(Floats v) {
  if constexpr (Step == kLanes) {
    return v;
  } else {
    return running_sum<2 * Step>(v + lower_half_end<Step>(v, std::make_integer_sequence<int, kLanes>()));
  }
}

// Empties a vector of bins into `own`, and gives the sums up to each, carried on from the bins before.
FERNERY_INLINE Floats drain(float* bins, float& carry, Floats& own) {
  const Floats values = load(bins), sums = running_sum(values) + carry;
  store(bins, Floats{});
  own += values;
  carry = sums[kLanes - 1];
  return sums;
}

template <Criterion Kind>
FERNERY_INLINE Cut cut_by_bins(const Node& node, float* histograms, int bins, float* carries) {
  const size_t classes = node.totals.size();
  std::fill_n(carries, classes + 1, 0.0F);
  float scores[kBins];
  int last = 0;
  for (int bin = 0; bin < bins; bin += kLanes) {
    Sides<Kind> sides;
    Floats own = {};
    for (size_t slot = 0; slot < classes; ++slot)
      sides.add(drain(histograms + slot * kHistogramStride + bin, carries[slot], own), node.totals[slot]);
    Ints valid = own > 0;
    const uint64_t occupied = lane_bits(valid);
    last = occupied != 0 ? bin + 63 - __builtin_clzll(occupied | 1) : last;
    if (node.min_leaf > 1)
      valid &=
          leaves_enough(node, drain(histograms + classes * kHistogramStride + bin, carries[classes], own));
    store(scores + bin, valid ? sides.score(node.min_weight) : splat(kNoScore));
  }
  Leaders leaders = {splat(kNoScore), Floats{}};
  for (int bin = 0; bin < last; bin += kLanes) {
    const Ints numbers = lane_numbers() + bin;
    leaders.offer(numbers < last ? load(scores + bin) : splat(kNoScore), to_floats(numbers));
  }
  return leaders.best();
}

template <Criterion Kind>
FERNERY_INLINE Cut cut_in_order(const Node& node, const SortedNode& sorted) {
  Floats weights = {}, terms = {};
  for (size_t slot = 0; slot < node.totals.size(); slot += kLanes) {
    const Floats totals = lanes_below(node.totals.size() - slot) ? load(&node.totals[slot]) : Floats{};
    weights += totals;
    terms += term<Kind>(totals);
  }
  const float weight = lane_sum(weights), all_terms = lane_sum(terms);
  Floats left = {}, left_terms = {}, moved_terms = {};
  Leaders leaders = {splat(kNoScore), Floats{}};
  for (size_t i = 0; i + 1 < node.size(); i += kLanes) {
    const Ints inside = lanes_below(node.size() - 1 - i);
    const Floats own = inside ? load(sorted.weights + i) : Floats{}, keys = load(sorted.keys + i);
    const Floats before = inside ? load(sorted.before + i) : Floats{};
    const Floats from = inside ? max(load(sorted.from + i), own) : Floats{};
    left = running_sum(own) + left[kLanes - 1];
    left_terms = running_sum(term<Kind>(before + own) - term<Kind>(before)) + left_terms[kLanes - 1];
    moved_terms = running_sum(term<Kind>(from) - term<Kind>(from - own)) + moved_terms[kLanes - 1];
    // The right side's terms come from a subtraction, so they are held to what a pure side would have.
    const Floats right = max(weight - left, Floats{}),
                 right_terms = min(all_terms - moved_terms, term<Kind>(right));
    const Floats score = Sides<Kind>{left, right, left_terms, right_terms}.score(node.min_weight);
    const Ints valid = inside & (keys < load(sorted.keys + i + 1)) &
                       leaves_enough(node, to_floats(lane_numbers() + static_cast<int>(i + 1)));
    leaders.offer(valid ? score : splat(kNoScore), keys);
  }
  return leaders.best();
}

}  // namespace

Cut best_cut_in_order(const Node& node, SortedNode sorted) {
  return node.criterion == Criterion::gini ? cut_in_order<Criterion::gini>(node, sorted)
                                           : cut_in_order<Criterion::entropy>(node, sorted);
}

int divide_bytes(const uint8_t* bytes, size_t count, int low, uint8_t* right) {
  const Bytes limit = splat(static_cast<uint8_t>(low)), none = splat<uint8_t>(255);
  Bytes least = none;
  for (size_t i = 0; i < count; i += kBytes) {
    const auto v = load<Bytes>(bytes + i);
    store(right + i, (Bytes)(v > limit) & 1);
    least = min(least, v > limit ? v : none);
  }
  const auto quads = (Vector<uint32_t>)~least;
  return 255 - lane_max((Ints)max(max(quads & 255, quads >> 8 & 255), max(quads >> 16 & 255, quads >> 24)));
}

size_t find_bytes(const uint8_t* bytes, size_t count, int first, int second, uint32_t* positions) {
  size_t found = 0;
  for (size_t i = 0; i < count; i += kBytes) {
    const auto v = load<Bytes>(bytes + i);
    uint64_t hits = lane_bits((v == static_cast<uint8_t>(first)) | (v == static_cast<uint8_t>(second)));
    if (count - i < kBytes) hits &= (uint64_t{1} << (count - i)) - 1;
    for (; hits != 0; hits &= hits - 1) positions[found++] = i + __builtin_ctzll(hits);
  }
  return found;
}

Cut best_cut_by_pairs(const Node& node, const float* keys) {
  return node.criterion == Criterion::gini ? cut_by_pairs<Criterion::gini>(node, keys)
                                           : cut_by_pairs<Criterion::entropy>(node, keys);
}

Cut best_cut_by_bins(const Node& node, float* histograms, int bins, float* scratch) {
  return node.criterion == Criterion::gini ? cut_by_bins<Criterion::gini>(node, histograms, bins, scratch)
                                           : cut_by_bins<Criterion::entropy>(node, histograms, bins, scratch);
}

Range range_of(const float* values, size_t count) {
  Floats lows = splat(values[0]), highs = lows;
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats v = lanes_below(count - i) ? load(values + i) : splat(values[0]);
    lows = min(lows, v);
    highs = max(highs, v);
  }
  return {-lane_max(-lows), lane_max(highs)};
}

float next_above(const float* values, size_t count, float low) {
  Floats least = splat(kInfinity);
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats v = load(values + i);
    least = min(least, (lanes_below(count - i) & (v > low)) ? v : splat(kInfinity));
  }
  return -lane_max(-least);
}

void quantize_evenly(const float* values, size_t count, Range range, uint8_t* bins) {
  // Halving first keeps the widest range finite.
  const float scale = (kBins - 0.5F) / std::max(range.high / 2 - range.low / 2, kTiny);
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats position = (load(values + i) / 2 - range.low / 2) * scale;
    store_narrow(bins + i, truncate(min(max(position, Floats{}), splat(kBins - 1.0F))));
  }
}

void mean_and_deviation(const float* values, size_t count, float& mean, float& deviation) {
  const float origin = values[0];
  Floats sums = {}, squares = {};
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats v = lanes_below(count - i) ? load(values + i) - origin : Floats{};
    sums += v;
    squares += v * v;
  }
  const float shift = lane_sum(sums) / static_cast<float>(count);
  mean = origin + shift;
  deviation = std::sqrt(std::max(lane_sum(squares) / static_cast<float>(count) - shift * shift, 0.0F));
}

float sum_x_log_x(const float* values, size_t count) {
  Floats sums = {};
  for (size_t i = 0; i < count; i += kLanes)
    sums += x_log_x(lanes_below(count - i) ? load(values + i) : Floats{});
  return lane_sum(sums);
}

FERNERY_SIMD_END
