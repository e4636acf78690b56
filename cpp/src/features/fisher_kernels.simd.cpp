#include "features/fisher_kernels.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN
namespace {

constexpr float kSecondOrderWeight = 0.85F;
// Gives the values of a usual block a deviation of about ten steps, out of the 63 that a small byte has.
constexpr float kByteGain = 3.5F;

// Where each point falls in a window's grid.
struct Shares {
  Buffer<float> weights;      // 0 outside the window
  Buffer<float> right, down;  // the shares of the next column and row
  Buffer<int32_t> cells;      // the upper left of the four
};

Shares share_points(const WordLists& lists, const RelativeWindow& window, Pooling pooling) {
  const size_t count = lists.x.size();
  Shares shares = {Buffer<float>(count), Buffer<float>(count), Buffer<float>(count), Buffer<int32_t>(count)};
  const Box& box = window.box;
  const float cosine = std::cos(window.angle), sine = std::sin(window.angle);
  const float ux = cosine / box.width(), uy = sine / (lists.aspect * box.width());
  const float vx = -sine * lists.aspect / box.height(), vy = cosine / box.height();
  // (1 - r² / 8σ²)⁴ is close to a Gaussian.
  const float fall = pooling.spread > 0 ? 1 / (8 * pooling.spread * pooling.spread) : 0;
  const float side = pooling.cells, long_side = std::max(lists.aspect * box.width(), box.height());
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats dx = load(lists.x.data() + i) - box.centre_x(),
                 dy = load(lists.y.data() + i) - box.centre_y();
    Floats u = ux * dx + uy * dy, v = vx * dx + vy * dy;
    const Ints inside = max(abs(u), abs(v)) <= 0.5F;
    if (!lists.hands.empty()) {
      const Floats x = dx * (lists.aspect / long_side), y = dy / long_side;
      const Floats own_cosine = load(lists.cosines.data() + i), own_sine = load(lists.sines.data() + i);
      u = own_cosine * x + own_sine * y;
      v = (own_cosine * y - own_sine * x) * load(lists.hands.data() + i);
    }
    Floats bell = max(1 - fall * (u * u + v * v), Floats{});
    bell *= bell;
    store(shares.weights.data() + i, inside ? bell * bell : Floats{});
    const Floats column = min(max((u + 0.5F) * side - 0.5F, Floats{}), splat(side - 1));
    const Floats row = min(max((v + 0.5F) * side - 0.5F, Floats{}), splat(side - 1));
    const Ints last = splat(std::max(0, pooling.cells - 2));
    const Ints left = min(truncate(column), last), top = min(truncate(row), last);
    store(shares.right.data() + i, column - to_floats(left));
    store(shares.down.data() + i, row - to_floats(top));
    store(shares.cells.data() + i, top * pooling.cells + left);
  }
  return shares;
}

FERNERY_INLINE void add_to(float* sums, Floats values) { store(sums, load(sums) + values); }

// For one word, adds its points inside the window to the blocks of a grid with more than one cell.
void add_to_grid(Span<const uint32_t> inside, const uint8_t* points, const Shares& shares, int side,
                 WordShapes word, float* blocks) {
  const ptrdiff_t length = word.dimensions, block = 2 * length;
  const ptrdiff_t corners[4] = {0, block, side * block, (side + 1) * block};
  for (const uint32_t i : inside) {
    const float lower = shares.weights[i] * shares.down[i], upper = shares.weights[i] - lower,
                right = shares.right[i];
    const float weights[4] = {upper - upper * right, upper * right, lower - lower * right, lower * right};
    float* sums = blocks + shares.cells[i] * block;
    for (int d = 0; d < length; d += kLanes) {
      const Floats z =
          to_floats(widen(points + i * length + d)) * load(word.gains + d) + load(word.offsets + d);
      const Floats second = z * z - 1;
      for (int corner = 0; corner < 4; ++corner) {
        add_to(sums + corners[corner] + d, weights[corner] * z);
        add_to(sums + corners[corner] + length + d, weights[corner] * second);
      }
    }
  }
}

// The same for a single cell, whose sums can stay in registers.
void add_to_block(Span<const uint32_t> inside, const uint8_t* points, const Shares& shares, WordShapes word,
                  float* block) {
  constexpr int kVectors = 16 / kLanes;
  const ptrdiff_t length = word.dimensions;
  const float* weights = shares.weights.data();
  for (int d = 0; d < length; d += 16) {
    Floats first[kVectors] = {}, second[kVectors] = {};
    for (const uint32_t i : inside) {
      for (int v = 0; v < kVectors; ++v) {
        const int at = d + v * kLanes;
        const Floats z =
            to_floats(widen(points + i * length + at)) * load(word.gains + at) + load(word.offsets + at);
        first[v] += weights[i] * z;
        second[v] += weights[i] * (z * z - 1);
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      store(block + d + v * kLanes, first[v]);
      store(block + length + d + v * kLanes, second[v]);
    }
  }
}

// Turns one word's blocks into bytes, clears them, and returns the bytes' squared norm. Each stage runs over
// all the blocks, so that their roots overlap.
int64_t normalise_blocks(float* blocks, int count, int dimensions, uint8_t* bytes) {
  const int length = 2 * dimensions;
  float gains[Pooling::kMaxCells * Pooling::kMaxCells];
  for (int b = 0; b < count; ++b) {
    Floats squares = {};
    for (int d = 0; d < length; d += kLanes) {
      const Floats value = load(blocks + b * length + d) * (d < dimensions ? 1 : kSecondOrderWeight);
      const Floats root = sqrt(abs(value)), power = root * sqrt(root);
      squares += power * power;
      store(blocks + b * length + d, with_sign(power, value));
    }
    gains[b] = lane_sum(squares);
  }
  const float gain = kByteGain * std::sqrt(static_cast<float>(length));
  for (int b = 0; b < count; ++b) {
    const float norm = std::sqrt(gains[b] + 1e-9F);
    gains[b] = gain * std::sqrt(std::sqrt(norm)) / norm;
  }
  Ints squares = {};
  for (int b = 0; b < count; ++b) {
    for (int d = b * length; d < (b + 1) * length; d += kLanes) {
      const Ints value = nearest(
          min(max(load(blocks + d) * gains[b], splat<float>(-kSmallLimit)), splat<float>(kSmallLimit)));
      squares += value * value;
      store_narrow(bytes + d, value + kSmallZero);
      store(blocks + d, Floats{});
    }
  }
  return lane_sum(squares);
}

}  // namespace

void rescale_to_bytes(const int32_t* products, int rows, Span<const float> scales, const float* offsets,
                      uint8_t* bytes) {
  const size_t length = scales.size();
  for (int row = 0; row < rows; ++row, products += length, bytes += length) {
    for (size_t d = 0; d < length; d += kLanes) {
      const Floats value = to_floats(load<Ints>(products + d)) * load(scales.data() + d) + load(offsets + d);
      store_narrow(bytes + d, nearest(min(max(value, Floats{}), splat(127.F))));
    }
  }
}

int64_t pool_fisher(const WordLists& lists, const RelativeWindow& window, Pooling pooling, WordShapes words,
                    uint8_t* bytes) {
  const Shares shares = share_points(lists, window, pooling);
  const int cells = pooling.cells * pooling.cells;
  Buffer<float> blocks(static_cast<size_t>(cells) * 2 * words.dimensions, 0);
  Buffer<uint32_t> inside(lists.x.size() + 1);
  int64_t squares = 0;
  for (size_t word = 0; word + 1 < lists.starts.size(); ++word, bytes += blocks.size()) {
    size_t count = 0;
    for (uint32_t i = lists.starts[word]; i < lists.starts[word + 1]; ++i) {
      inside[count] = i;
      count += shares.weights[i] > 0;
    }
    if (count == 0) {
      std::memset(bytes, kSmallZero, blocks.size());
      continue;
    }
    const WordShapes shape = {words.dimensions, words.gains + word * words.dimensions,
                              words.offsets + word * words.dimensions};
    if (cells == 1) {
      add_to_block({inside.data(), count}, lists.points.data(), shares, shape, blocks.data());
    } else {
      add_to_grid({inside.data(), count}, lists.points.data(), shares, pooling.cells, shape, blocks.data());
    }
    squares += normalise_blocks(blocks.data(), cells, words.dimensions, bytes);
  }
  return squares;
}

FERNERY_SIMD_END
