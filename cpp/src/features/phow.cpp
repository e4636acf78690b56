#include "fernery/features/phow.hpp"

#include <algorithm>

#include "features/opponent_colours.hpp"
#include "features/word_kernels.hpp"
#include "fernery/core/error.hpp"
#include "fernery/core/resample.hpp"
#include "fernery/features/dense_sift.hpp"

namespace fernery {
namespace {

std::array<Plane<float>, 2> opponent_planes(const Planes& channels) {
  const Plane<float>&red = channels.front(), &green = channels[channels.size() / 2], &blue = channels.back();
  std::array<Plane<float>, 2> planes = {Plane<float>(red.width(), red.height(), 0),
                                        Plane<float>(red.width(), red.height(), 0)};
  for (int y = 0; y < red.height(); ++y) {
    for (int x = 0; x < red.width(); ++x) {
      const auto colour = opponents(red.at(x, y), green.at(x, y), blue.at(x, y));
      planes[0].at(x, y) = colour.red_green;
      planes[1].at(x, y) = colour.yellow_blue;
    }
  }
  return planes;
}

}  // namespace

size_t phow_count(int width, int height) {
  size_t count = 0;
  for (const DenseGrid grid : kPhowGrids)
    count += static_cast<size_t>(grid.count(width)) * grid.count(height);
  return count;
}

PhowDescriptors::PhowDescriptors(const Planes& channels, bool colour)
    : length_(colour ? kColourWordLength : kGreyWordLength),
      values_(phow_count(channels[0].width(), channels[0].height()) * length_, 0) {
  describe(to_grey(channels), 0);
  if (colour && channels.size() > 1) {
    const auto [red_green, yellow_blue] = opponent_planes(channels);
    describe(red_green, 1);
    describe(yellow_blue, 2);
  }
}

void PhowDescriptors::describe(const Plane<float>& plane, int part) {
  Buffer<float> sift;
  size_t done = 0;
  for (const DenseGrid grid : kPhowGrids) {
    const size_t count = static_cast<size_t>(grid.count(plane.width())) * grid.count(plane.height());
    if (count == 0) continue;
    sift.resize(count * kLocalLength);
    dense_sift(plane, grid, sift.data());
    FERNERY_DISPATCH(sift_to_bytes)(sift.data(), count, length_,
                                    &values_[done * length_ + part * kLocalLength]);
    done += count;
  }
}

std::vector<uint16_t> PhowDescriptors::words(const Codebook& vocabulary) const {
  require(vocabulary.length() == length_ || vocabulary.length() == kGreyWordLength, "words must have ",
          kGreyWordLength, " values for grey or ", kColourWordLength, " for colour, not ",
          vocabulary.length());
  std::vector<uint16_t> words(size());
  vocabulary.nearest(values_.data(), size(), length_, words.data());
  return words;
}

PyramidSums word_sums(Span<const uint16_t> words, int vocabulary_size, const Tiling& tiling) {
  require(words.size() == phow_count(tiling.width, tiling.height) &&
              std::all_of(words.begin(), words.end(), [&](int word) { return word < vocabulary_size; }),
          "the words are of another image or vocabulary");
  return {tiling, vocabulary_size, [&](const auto& vote) {
            const uint16_t* word = words.data();
            for (const DenseGrid grid : kPhowGrids) {
              const int across = grid.count(tiling.width), down = grid.count(tiling.height);
              for (int j = 0; j < down; ++j) {
                for (int i = 0; i < across; ++i)
                  vote(grid.centre(i) + 0.5F, grid.centre(j) + 0.5F, *word++, 1);
              }
            }
          }};
}

std::vector<float> phow(const Planes& channels, const Codebook& vocabulary, int top_level) {
  const Tiling tiling = Tiling::whole_image(channels[0].width(), channels[0].height(), top_level);
  const std::vector<uint16_t> words =
      PhowDescriptors(channels, vocabulary.length() == kColourWordLength).words(vocabulary);
  return word_sums(words, vocabulary.size(), tiling).pyramid(channels[0].view().bounds(), top_level);
}

}  // namespace fernery
