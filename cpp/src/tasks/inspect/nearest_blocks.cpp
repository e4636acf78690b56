#include <cmath>
#include <cstring>

#include "fernery/features/codebook.hpp"
#include "tasks/inspect/kernels.hpp"
#include "tasks/inspect/measure.hpp"

namespace fernery::inspection {
namespace {

constexpr int64_t kMostWords = 1 << 10, kMostOfAWord = 1 << 12;
constexpr size_t kRun = 1 << 13;  // blocks sorted by word at once

using Members = std::vector<std::vector<size_t>>;  // the blocks that go to each word

class NearestBlocks : public Measure {
 public:
  NearestBlocks(const Archive& archive, int columns, int rows)
      : archive_(archive), columns_(columns), rows_(rows) {
    stored_ = archive_.get_within<uint8_t>("blocks", {Archive::kAny, Archive::kAny, kBlockLength}, 0, 127);
    const int64_t words = archive.array("blocks").shape[0], each = archive.array("blocks").shape[1];
    require_intact(words > 0 && words <= kMostWords && each > 0 && each <= kMostOfAWord,
                   "blocks has the wrong shape");
    words_ = archive_.get_within<uint8_t>("words", {words, kBlockLength}, 0, 127);
    codebook_ = Codebook(words_, kBlockLength);
    for (int64_t word = 0; word < words; ++word)
      lists_.emplace_back(stored_.subspan(word * each * kBlockLength, each * kBlockLength), kBlockLength);
  }

  Plane<float> distances(const uint8_t* blocks, const Execution& execution) const override {
    Plane<float> map(columns_, rows_, 0);
    const size_t total = static_cast<size_t>(columns_) * rows_;
    parallel_for(ceil_div(total, kRun), execution, [&](size_t run, int) {
      const size_t first = run * kRun;
      const std::vector<int32_t> squares =
          search(blocks + first * kBlockLength, std::min(kRun, total - first));
      for (size_t i = 0; i < squares.size(); ++i) {
        const auto place = static_cast<int>(first + i);
        map.at(place % columns_, place / columns_) = std::sqrt(static_cast<float>(squares[i]));
      }
    });
    return map;
  }

 private:
  // A block on the border of its word may have its match just across it. So those that are left farthest try
  // their second word too.
  std::vector<int32_t> search(const uint8_t* blocks, size_t count) const {
    std::vector<uint16_t> words(count);
    codebook_.nearest(blocks, count, kBlockLength, words.data());
    Members members(lists_.size());
    for (size_t i = 0; i < count; ++i) members[words[i]].push_back(i);
    std::vector<int32_t> squares(count, INT32_MAX);
    search_lists(blocks, members, squares);

    std::vector<int32_t> ranked = squares;
    const auto cut = ranked.begin() + count * 7 / 8;
    std::nth_element(ranked.begin(), cut, ranked.end());
    members.assign(lists_.size(), {});
    for (size_t i = 0; i < count; ++i) {
      if (squares[i] > *cut) members[second_word(blocks + i * kBlockLength, words[i])].push_back(i);
    }
    search_lists(blocks, members, squares);
    return squares;
  }

  size_t second_word(const uint8_t* block, size_t first) const {
    std::pair<int32_t, size_t> best = {INT32_MAX, first};
    for (size_t word = 0; word < lists_.size(); ++word) {
      if (word != first) best = std::min(best, {squared_distance(block, &words_[word * kBlockLength]), word});
    }
    return best.second;
  }

  void search_lists(const uint8_t* blocks, const Members& members, std::vector<int32_t>& squares) const {
    Buffer<uint8_t> gathered(squares.size() * kBlockLength);
    std::vector<uint16_t> nearest(squares.size());
    for (size_t word = 0; word < lists_.size(); ++word) {
      const std::vector<size_t>& own = members[word];
      for (size_t i = 0; i < own.size(); ++i)
        std::memcpy(&gathered[i * kBlockLength], blocks + own[i] * kBlockLength, kBlockLength);
      lists_[word].nearest(gathered.data(), own.size(), kBlockLength, nearest.data());
      for (size_t i = 0; i < own.size(); ++i) {
        const uint8_t* found = &stored_[(word * lists_[word].size() + nearest[i]) * kBlockLength];
        squares[own[i]] = std::min(squares[own[i]], squared_distance(&gathered[i * kBlockLength], found));
      }
    }
  }

  Archive archive_;
  int columns_, rows_;
  Span<const uint8_t> words_, stored_;
  Codebook codebook_;
  std::vector<Codebook> lists_;  // the stored blocks of each word
};

}  // namespace

std::unique_ptr<Measure> read_nearest_blocks(const Archive& archive, int columns, int rows) {
  return std::make_unique<NearestBlocks>(archive, columns, rows);
}

}  // namespace fernery::inspection
