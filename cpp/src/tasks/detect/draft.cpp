// Cutting training windows, and putting them through the shared learners.
#include <numeric>

#include "learn/fern_odds.hpp"
#include "tasks/detect/cell_pairs.hpp"
#include "tasks/detect/draft.hpp"
#include "tasks/detect/scan_kernels.hpp"
#include "tasks/detect/search.hpp"

namespace fernery {
namespace detection {
namespace {

// Stored windows of one shape, visited as grids.
class StoredWindows {
 public:
  StoredWindows(const Model& model, int shape, Windows bytes)
      : pyramid_(model.pyramid),
        window_(model.windows.at(shape)),
        bytes_(bytes),
        length_(static_cast<size_t>(window_.columns) * window_.rows * pyramid_.base_planes()) {
    require(bytes.size() % length_ == 0, "the windows are not of this shape");
  }

  size_t size() const { return bytes_.size() / length_; }
  // Returns the window's corner.
  const uint8_t* restore(size_t i, CellMap& grid) const {
    pyramid_.restore(window_, &bytes_[i * length_], grid);
    return grid.at(0, 0, 0);
  }

 private:
  const Pyramid& pyramid_;
  const ScanWindow& window_;
  Windows bytes_;
  size_t length_;
};

// A table's byte is a pair's difference plus this.
constexpr int kZero = 128;

void fill_table(const StoredWindows& windows, const std::vector<int32_t>& offsets, size_t first,
                BlockTable& table) {
  CellMap grid;
  for (size_t i = 0; i < windows.size(); ++i) {
    if (i % 64 == 0) checkpoint();
    const uint8_t* corner = windows.restore(i, grid);
    const int32_t* pair = offsets.data();
    for (int block = 0, blocks = table.blocks(); block < blocks; ++block) {
      uint8_t* line = table.line(block, first + i);
      for (int c = 0; c < BlockTable::kWidth; ++c, pair += 2)
        line[c] = corner[pair[0]] - corner[pair[1]] + kZero;
    }
  }
}

// Keeps only the pairs that the trees use, and makes thresholds apply to plain differences.
Archive cascade_archive(BoostedTrees boosted, const std::vector<CellPair>& pool, int depth) {
  std::vector<TestWord> used(boosted.trees.tests().begin(), boosted.trees.tests().end());
  std::sort(used.begin(), used.end());
  used.erase(std::unique(used.begin(), used.end()), used.end());
  std::vector<CellPair> pairs(used.size());
  std::transform(used.begin(), used.end(), pairs.begin(), [&](TestWord column) { return pool[column]; });
  for (TestWord& test : boosted.trees.edit_tests())
    test = std::lower_bound(used.begin(), used.end(), test) - used.begin();
  for (Split& split : boosted.trees.edit_splits()) split.threshold = std::floor(split.threshold) - kZero;

  Archive archive;
  archive.put_section("trees", boosted.trees.archive());
  archive.put_bytes("pairs", element_code<uint32_t>(),
                    {static_cast<int64_t>(pairs.size()), kWordsIn<CellPair>}, pairs.data(),
                    pairs.size() * sizeof(CellPair));
  archive.put<int8_t>("votes", boosted.votes);
  archive.put_scalar<int32_t>("depth", depth);
  return archive;
}

}  // namespace
}  // namespace detection

using namespace detection;

DetectorDraft::DetectorDraft(const Archive& archive) : model_(std::make_shared<const Model>(archive)) {}

std::array<int, 3> DetectorDraft::window_size(int shape) const {
  const ScanWindow& window = model_->windows.at(shape);
  return {window.rows, model_->pyramid.base_planes(), window.columns};
}

Buffer<uint8_t> DetectorDraft::cut(const ImageView& image, int shape, const TurnedBox& pivot,
                                   Span<const Box> boxes, uint64_t seed) const {
  const ScanWindow& window = model_->windows.at(shape);
  const Pyramid& pyramid = model_->pyramid;
  const size_t length = static_cast<size_t>(window.rows) * pyramid.base_planes() * window.columns;
  Buffer<uint8_t> windows(boxes.size() * length);
  Random random(seed);
  pyramid.sample(pyramid.open_part(image).about(pivot, !model_->shapes[shape].turns), window, boxes, random,
                 [&](size_t i, const CellMap& grid) {
                   grid.cut(0, 0, window.columns, window.rows, pyramid.base_planes(), &windows[i * length]);
                 });
  return windows;
}

Buffer<uint8_t> DetectorDraft::patches(const ImageView& image, Span<const TurnedBox> places, int side) const {
  require(side >= 1 && side <= 256, "a patch's side must be from 1 to 256, not ", side);
  const Source source = model_->pyramid.open(image);
  const int colours = model_->pyramid.colours();
  const size_t length = size_t{1} * side * side * (colours + kSizeChannels);
  Buffer<uint8_t> bytes(places.size() * length);
  for (size_t i = 0; i < places.size(); ++i) cut_patch(source, colours, places[i], side, &bytes[i * length]);
  return bytes;
}

std::vector<Candidate> DetectorDraft::search(const ImageView& image, const Execution& execution) const {
  for (const Model* stage = model_.get(); stage != nullptr; stage = stage->second_stage.get()) {
    for (const Shape& shape : stage->shapes) require(shape.scorer != nullptr, "a shape has no scorer yet");
  }
  return detection::search(*model_, image, -INFINITY, execution);
}

Archive DetectorDraft::boost_trees(int shape, Windows positives, Windows negatives, int pool,
                                   const BoostSettings& settings) const {
  require(settings.depth <= kMaxTreeDepth, "depth must be at most ", kMaxTreeDepth, ", not ", settings.depth);
  require(pool >= 1 && pool <= 1 << 20, "the pool must hold from 1 to 2^20 tests");
  const StoredWindows objects(*model_, shape, positives), background(*model_, shape, negatives);
  const CellPairs pairs(model_->pyramid, model_->windows[shape]);
  BlockTable table(objects.size() + background.size(), ceil_div(pool, BlockTable::kWidth));
  std::vector<CellPair> tests(round_up(pool, BlockTable::kWidth));
  std::vector<int32_t> offsets;
  Random random(settings.seed, UINT64_MAX);
  for (CellPair& test : tests) {
    test = pairs.draw(random);
    offsets.insert(offsets.end(), {pairs.offset(test.first), pairs.offset(test.second)});
  }
  fill_table(objects, offsets, 0, table);
  fill_table(background, offsets, objects.size(), table);
  return cascade_archive(boost(table, objects.size(), settings), tests, settings.depth);
}

Archive DetectorDraft::count_ferns(int shape, Windows positives, Windows negatives, int ferns, int bits,
                                   uint64_t seed) const {
  require(bits <= kMaxCascadeBits, "bits must be at most ", kMaxCascadeBits, ", not ", bits);
  const CellPairs pairs(model_->pyramid, model_->windows.at(shape));
  const FernTests tests =
      FernTests::random(ferns, bits, seed, [&](Random& random) { return pairs.draw_bit(random); });
  std::vector<int32_t> offsets;  // of each test's two cells, at the place of its two words
  for (const TestWord& word : tests.tests()) offsets.push_back(pairs.offset(test_as<Cell>(&word)));

  FernCounts counts(ferns, bits, 2);
  CellMap grid;
  std::vector<uint32_t> codes(ferns);
  for (const int label : {kBackgroundLabel, kObjectLabel}) {
    const StoredWindows windows(*model_, shape, label == kObjectLabel ? positives : negatives);
    for (size_t i = 0; i < windows.size(); ++i) {
      if (i % 64 == 0) checkpoint();
      const uint8_t* corner = windows.restore(i, grid);
      const auto respond = [&](const TestWord* test) {
        const int32_t* pair = &offsets[test - tests.test(0)];
        return corner[pair[0]] - corner[pair[1]];
      };
      for (int fern = 0; fern < ferns; ++fern) codes[fern] = tests.code(fern, respond);
      counts.add(codes.data(), label);
    }
  }

  // A vote is the log odds in sixteenths, with one added to every count.
  const auto likelihood = [&](float examples) {
    const float total = examples + static_cast<float>(1 << bits);
    return Likelihood{total, 1 / total};
  };
  std::vector<int8_t> votes;
  for (const float odds : log_odds(counts, likelihood))
    votes.push_back(static_cast<int8_t>(std::clamp(std::round(16 * odds), -127.F, 127.F)));
  Archive archive;
  archive.put_section("ferns", tests.archive());
  archive.put<int8_t>("votes", votes, {ferns, 1 << bits});
  return archive;
}

std::vector<float> DetectorDraft::explain(int shape, Windows windows, const Execution& execution) const {
  const StoredWindows stored(*model_, shape, windows);
  const Scorer* scorer = model_->shapes[shape].scorer.get();
  require(scorer != nullptr, "the shape has no scorer yet");
  std::vector<float> accounts(stored.size() * scorer->account_size());
  std::vector<CellMap> grids(execution.team(stored.size()));
  parallel_for(stored.size(), execution, [&](size_t i, int thread) {
    stored.restore(i, grids[thread]);
    scorer->explain(grids[thread], &accounts[i * scorer->account_size()]);
  });
  return accounts;
}

}  // namespace fernery
