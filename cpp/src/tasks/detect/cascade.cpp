// Soft cascades (Bourdev and Brandt, 2005) of boosted trees or of ferns: a window's score is the sum of their
// votes, and it is dropped as soon as its running sum falls below a floor.
#include "fernery/learn/ferns.hpp"
#include "tasks/detect/cell_pairs.hpp"
#include "tasks/detect/draft.hpp"
#include "tasks/detect/scan_kernels.hpp"

namespace fernery::detection {
namespace {

class Cascade : public Scorer {
 public:
  Cascade(Program program, const Archive& archive, int voters) : program_(std::move(program)) {
    require_intact(voters > 0 && voters % kCascadeStep == 0, "a cascade ends in the middle of a step");
    const auto floors = archive.get_within<int16_t>("floors", {voters / kCascadeStep}, -30000, 30000);
    program_.floors.assign(floors.begin(), floors.end());
  }

  void scan(const CellMap& grid, const IntBox& corners, std::vector<Hit>& hits) const override {
    FERNERY_DISPATCH(run_cascade)(program_, grid, corners, hits);
  }
  size_t account_size() const override { return program_.floors.size(); }
  void explain(const CellMap& grid, float* account) const override {
    FERNERY_DISPATCH(trace_cascade)(program_, grid, account);
  }

 private:
  Program program_;
};

int32_t four_times(int8_t value) { return static_cast<int32_t>(static_cast<uint8_t>(value) * 0x01010101U); }

void write_test(const CellPairs& pairs, const CellPair& pair, float threshold, int32_t* words) {
  require_intact(threshold >= INT8_MIN && threshold <= INT8_MAX, "a threshold is out of range");
  words[0] = pairs.offset(pair.first);
  words[1] = pairs.offset(pair.second);
  words[2] = four_times(static_cast<int8_t>(std::floor(threshold)));
}

// Lays trees out as complete ones. A leaf above the bottom gives its vote to every place below it.
struct TreeWriter {
  const Trees& trees;
  const CellPairs& pairs;
  Span<const uint32_t> tests;
  Span<const int8_t> votes;
  int splits;  // in a complete tree

  void write(int32_t link, int node, int32_t* words) const {
    if (node >= splits) {
      require_intact(link < 0, "a tree is too deep");
      words[2 * splits + node] = four_times(votes[~link]);
      return;
    }
    if (link >= 0) {
      const size_t test = *trees.test(link);
      require_intact(test < tests.size() / kWordsIn<CellPair>, "a tree names a test that is missing");
      write_test(pairs, test_as<CellPair>(&tests[test * kWordsIn<CellPair>]), trees.splits()[link].threshold,
                 words + 3 * node);
    }
    for (int side = 0; side < 2; ++side)
      write(link < 0 ? link : trees.splits()[link].next[side], 2 * node + 1 + side, words);
  }
};

}  // namespace

std::unique_ptr<Scorer> read_tree_cascade(const Archive& archive, const Pyramid& pyramid,
                                          const ScanWindow& window) {
  const Trees trees(archive.section("trees"), 1);
  Program program;
  program.depth = archive.scalar<int32_t>("depth", 1, kMaxTreeDepth);
  const CellPairs pairs(pyramid, window);
  const TreeWriter writer = {
      trees, pairs, archive.get<uint32_t>("pairs", {Archive::kAny, kWordsIn<CellPair>}),
      archive.get<int8_t>("votes", {static_cast<int64_t>(trees.leaf_count())}), (1 << program.depth) - 1};
  const size_t length = tree_words(program.depth);
  program.words.resize(trees.size() * length);
  for (int tree = 0; tree < trees.size(); ++tree)
    writer.write(trees.roots()[tree], 0, &program.words[tree * length]);
  return std::make_unique<Cascade>(std::move(program), archive, trees.size());
}

std::unique_ptr<Scorer> read_fern_cascade(const Archive& archive, const Pyramid& pyramid,
                                          const ScanWindow& window) {
  const FernTests ferns(archive.section("ferns"), kWordsIn<CellPair>);
  require_intact(ferns.bits() <= kMaxCascadeBits, "a fern has too many bits");
  const Span<const int8_t> votes = archive.get<int8_t>("votes", {ferns.ferns(), 1 << ferns.bits()});
  const size_t tests = ferns.thresholds().size();
  Program program = {ferns.bits(), std::vector<int32_t>(3 * tests), {votes.begin(), votes.end()}, {}};
  const CellPairs pairs(pyramid, window);
  for (size_t i = 0; i < tests; ++i)
    write_test(pairs, test_as<CellPair>(ferns.test(i)), ferns.thresholds()[i], &program.words[3 * i]);
  return std::make_unique<Cascade>(std::move(program), archive, ferns.ferns());
}

}  // namespace fernery::detection
