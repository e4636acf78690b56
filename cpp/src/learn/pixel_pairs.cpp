#include "fernery/learn/pixel_pairs.hpp"

#include "learn/pixel_pair_kernels.hpp"

namespace fernery {
namespace {

void check_sizes(int64_t ferns, int bits, int width, int height) {
  require(bits >= 1 && bits <= PixelPairs::kMaxBits, "a fern must have 1 to ", PixelPairs::kMaxBits,
          " bits, not ", bits);
  require(ferns >= 1 && ferns <= PixelPairs::kMaxFerns, "there must be 1 to ", PixelPairs::kMaxFerns,
          " ferns, not ", ferns);
  require(std::min(width, height) >= 2 && std::max(width, height) <= PixelPairs::kMaxSide,
          "a patch must be 2 to ", PixelPairs::kMaxSide, " pixels a side, not ", width, " x ", height);
}

uint8_t draw_coordinate(int side, float spread, Random& random) {
  while (true) {
    const float at = side * (0.5F + spread * random.normal());
    if (at >= 0 && at < side) return static_cast<uint8_t>(at);
  }
}

bool fits(const PixelPairs::Pair& pair, int width, int height) {
  return std::max(pair.x0, pair.x1) < width && std::max(pair.y0, pair.y1) < height;
}

// Between a list of pairs and FernTests, whose first test gives the lowest bit.
void reverse_ferns(std::vector<PixelPairs::Pair>& pairs, int bits) {
  for (auto fern = pairs.begin(); fern != pairs.end(); fern += bits) std::reverse(fern, fern + bits);
}

FernTests tests_of(std::vector<PixelPairs::Pair> pairs, int bits) {
  static_assert(kWordsIn<PixelPairs::Pair> == 1);
  reverse_ferns(pairs, bits);
  std::vector<TestWord> words(pairs.size());
  std::memcpy(words.data(), pairs.data(), words.size() * sizeof(TestWord));
  return {static_cast<int>(words.size()) / bits, bits, 1, words, std::vector<float>(words.size())};
}

}  // namespace

PixelPairs::Pair PixelPairs::draw(int width, int height, float spread, Random& random) {
  check_sizes(1, 1, width, height);
  require(spread >= 0.1F && spread <= 10, "the spread must be from 0.1 to 10, not ", spread);
  while (true) {
    const Pair pair = {draw_coordinate(width, spread, random), draw_coordinate(height, spread, random),
                       draw_coordinate(width, spread, random), draw_coordinate(height, spread, random)};
    if (pair.x0 != pair.x1 || pair.y0 != pair.y1) return pair;
  }
}

PixelPairs::PixelPairs(int ferns, int bits, int width, int height, float spread, Random& random)
    : width_(width), height_(height) {
  check_sizes(ferns, bits, width, height);
  std::vector<Pair> pairs(static_cast<size_t>(ferns) * bits);
  for (Pair& pair : pairs) pair = draw(width, height, spread, random);
  tests_ = tests_of(std::move(pairs), bits);
}

PixelPairs::PixelPairs(std::vector<Pair> pairs, int bits, int width, int height)
    : width_(width), height_(height) {
  check_sizes(static_cast<int64_t>(pairs.size()) / std::max(1, bits), bits, width, height);
  require(pairs.size() % bits == 0, pairs.size(), " pairs do not make ferns of ", bits, " bits");
  for (const Pair& pair : pairs) require(fits(pair, width, height), "a pixel pair is outside the patch");
  tests_ = tests_of(std::move(pairs), bits);
}

PixelPairs::PixelPairs(const Archive& archive)
    : width_(archive.scalar<int32_t>("width", 2, kMaxSide)),
      height_(archive.scalar<int32_t>("height", 2, kMaxSide)) {
  const int bits = archive.scalar<int32_t>("bits", 1, kMaxBits);
  const Span<const uint8_t> values = archive.get<uint8_t>("pairs", {Archive::kAny, bits, 4});
  require_intact(!values.empty() && values.size() / 4 / bits <= kMaxFerns, "it has no ferns, or too many");
  std::vector<Pair> pairs;
  for (size_t i = 0; i < values.size(); i += 4) {
    pairs.push_back({values[i], values[i + 1], values[i + 2], values[i + 3]});
    require_intact(fits(pairs.back(), width_, height_), "a pixel pair is outside the patch");
  }
  tests_ = tests_of(std::move(pairs), bits);
}

std::vector<PixelPairs::Pair> PixelPairs::pairs() const {
  std::vector<Pair> pairs(tests_.tests().size());
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = test_as<Pair>(tests_.test(i));
  reverse_ferns(pairs, bits());
  return pairs;
}

Archive PixelPairs::archive() const {
  Archive archive;
  archive.put_scalar<int32_t>("bits", bits());
  archive.put_scalar<int32_t>("width", width_);
  archive.put_scalar<int32_t>("height", height_);
  std::vector<uint8_t> values;
  for (const Pair& pair : pairs()) values.insert(values.end(), {pair.x0, pair.y0, pair.x1, pair.y1});
  archive.put<uint8_t>("pairs", values, {ferns(), bits(), 4});
  return archive;
}

std::vector<int32_t> PixelPairs::offsets(ptrdiff_t row_stride, ptrdiff_t pixel_stride) const {
  std::vector<int32_t> offsets;
  offsets.reserve(2 * tests_.tests().size());
  for (const TestWord& word : tests_.tests()) {
    const auto pair = test_as<Pair>(&word);
    offsets.push_back(static_cast<int32_t>(pair.y0 * row_stride + pair.x0 * pixel_stride));
    offsets.push_back(static_cast<int32_t>(pair.y1 * row_stride + pair.x1 * pixel_stride));
  }
  return offsets;
}

void PixelPairs::codes(const uint8_t* patch, Span<const int32_t> offsets, uint16_t* codes) const {
  const auto respond = [&](const TestWord* test) {
    const int32_t* pair = &offsets[2 * (test - tests_.test(0))];
    return patch[pair[0]] - patch[pair[1]];
  };
  for (int fern = 0; fern < ferns(); ++fern) codes[fern] = static_cast<uint16_t>(tests_.code(fern, respond));
}

void PixelPairs::adjacent_codes(const uint8_t* first_patch, size_t count, Span<const int32_t> offsets,
                                uint16_t* codes, size_t code_stride) const {
  const auto compare = FERNERY_DISPATCH(compare_pixels);
  for (size_t first = 0; first < offsets.size(); first += 2 * bits(), codes += code_stride)
    compare(first_patch, count, offsets.data() + first, bits(), codes);
}

}  // namespace fernery
