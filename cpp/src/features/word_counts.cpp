#include "fernery/features/word_counts.hpp"

#include <cmath>

#include "features/count_kernels.hpp"

namespace fernery {
namespace {

constexpr int kPoints = kLattice + 1;
constexpr int kWordMultiple = kVectorBytes;
// Ranking has to stay cheap however many cues there are, so only the first words are counted.
constexpr int kMostWords = 192;

}  // namespace

int counted_words(const ImageDescriber& describer) {
  int total = 0;
  for (const FisherEncoder& encoder : describer.encoders()) total += encoder.words();
  return std::min(kMostWords, round_up(total, kWordMultiple));
}

Buffer<uint16_t> integral_counts(const ImageWords& words) {
  size_t total = 0;
  for (const WordLists& lists : words.cues) total += lists.starts.size() - 1;
  const size_t length = std::min<size_t>(kMostWords, round_up<size_t>(total, kWordMultiple));
  Buffer<uint16_t> counts(length * kPoints * kPoints, 0);
  const auto point_after = [](float share) {
    return std::clamp(static_cast<int>(share * kLattice) + 1, 1, kLattice);
  };
  uint16_t* column = counts.data();
  for (const WordLists& lists : words.cues) {
    for (size_t word = 0; word + 1 < lists.starts.size() && column < &counts[length]; ++word, ++column) {
      for (uint32_t i = lists.starts[word]; i < lists.starts[word + 1]; ++i) {
        ++column[(point_after(lists.y[i]) * kPoints + point_after(lists.x[i])) * length];
      }
    }
  }
  for (int y = 1; y < kPoints; ++y) {
    for (int x = 1; x < kPoints; ++x) {
      uint16_t* here = &counts[(y * kPoints + x) * length];
      const uint16_t *left = here - length, *above = here - kPoints * length, *corner = above - length;
      for (size_t word = 0; word < length; ++word) here[word] += left[word] + above[word] - corner[word];
    }
  }
  return counts;
}

Descriptions count_pyramids(Span<const uint16_t> integral, Span<const LatticeWindow> windows) {
  const int length = static_cast<int>(integral.size() / kPoints / kPoints);
  require(length % kWordMultiple == 0 && integral.size() == static_cast<size_t>(length) * kPoints * kPoints,
          "not an integral histogram");
  Descriptions described(windows.size(), {kCountCells * kCountCells * length});
  // Most cells belong to several windows, so each is worked out once, in the first window that has it.
  struct Done {
    const uint8_t* bytes = nullptr;
    float squares = 0;
  };
  constexpr int kWidest = ceil_div(kLattice, kCountCells);
  std::vector<Done> done(size_t{kLattice} * kLattice * kWidest * kWidest);
  uint8_t* bytes = described.bytes.data();
  for (size_t i = 0; i < windows.size(); ++i) {
    const LatticeWindow window = windows[i];
    require(window.valid(), "a window is outside the lattice or too small");
    const auto edge = [](int from, int to, int k) {
      return from + ((to - from) * k + kCountCells / 2) / kCountCells;
    };
    float squares = 0;
    for (int row = 0; row < kCountCells; ++row) {
      const int top = edge(window.y0, window.y1, row), bottom = edge(window.y0, window.y1, row + 1);
      for (int column = 0; column < kCountCells; ++column, bytes += length) {
        const int left = edge(window.x0, window.x1, column), right = edge(window.x0, window.x1, column + 1);
        Done& cell =
            done[((top * kLattice + left) * kWidest + bottom - top - 1) * kWidest + right - left - 1];
        if (cell.bytes == nullptr) {
          const auto at = [&](int x, int y) {
            return &integral[static_cast<size_t>(y * kPoints + x) * length];
          };
          cell = {bytes, FERNERY_DISPATCH(root_counts)(at(left, top), at(right, top), at(left, bottom),
                                                       at(right, bottom), length, bytes)};
        } else {
          std::copy_n(cell.bytes, length, bytes);
        }
        squares += cell.squares;
      }
    }
    described.scales[i] = squares > 0 ? 1 / std::sqrt(squares) : 0;
  }
  return described;
}

}  // namespace fernery
