#include "tasks/track/fern_detector.hpp"

#include <array>

#include "learn/fern_odds.hpp"
#include "tasks/track/kernels.hpp"

namespace fernery::track {
namespace {

// Short codes generalise from one frame's worth of examples.
constexpr int kFerns = 16, kBits = 8, kCodes = 256;
static_assert(kCodes == 1U << unsigned{kBits});
// Samples along a square window's side, and the deviation of the tests' pixels as a share of it.
constexpr float kMostSamples = 13, kFewestSamples = 6, kSpread = 0.35F;
// The weight of a uniform prior over codes, against the counts' 1.
constexpr float kPrior = 0.2F;
constexpr int kFirstCopies = 200, kCopies = 4, kRandomBackground = 30, kHardBackground = 3;
constexpr int kLessonsPerRefresh = 8, kMostOthers = 16;
// Counts are halved at this many examples of the target, a thousand frames' worth, so that new looks matter.
constexpr uint64_t kMostExamples = 4096;
// Sizes are this factor apart. A search goes from 0.4 times the smaller of the first and last sizes to 3.6
// times the larger.
constexpr float kSizeStep = 1.2F;
constexpr int kStepsDown = 5, kStepsUp = 7, kNearSteps = 2;
constexpr std::array<int, 9> kPatrolSteps = {0, 1, -1, 0, 2, -2, 0, 3, 4};
// A window that overlaps the target by less than this is background, and two that overlap more are one place.
constexpr float kBackgroundOverlap = 0.15F, kSamePlaceOverlap = 0.4F;
// A tile's samples across and its rows of windows.
constexpr int kTileWidth = 192, kTileRows = 64;

PixelPairs draw_pairs(const Pose& first, Random& random) {
  const float side = std::clamp(first.size(), kFewestSamples, kMostSamples);
  const float width = side * std::sqrt(first.grid_aspect());
  return {kFerns,
          kBits,
          static_cast<int>(std::lround(width)),
          static_cast<int>(std::lround(side * side / width)),
          kSpread,
          random};
}

}  // namespace

// Every window of one size, a sample apart, in tiles that fit the cache. They may hang a quarter over the
// edge.
class FernDetector::Tiling {
 public:
  struct Tile {
    int left, top, columns, rows;  // in windows
  };

  Tiling(const Frame& frame, const PixelPairs& pairs, const Box& shape, int steps)
      : width_(pairs.width()),
        height_(pairs.height()),
        across_(shape.width() * std::pow(kSizeStep, static_cast<float>(steps)) / width_),
        down_(across_ * width_ * shape.height() / shape.width() / height_),
        columns_(std::max(0, static_cast<int>(frame.bounds().width() / across_) - width_ / 2 + 1)),
        rows_(std::max(0, static_cast<int>(frame.bounds().height() / down_) - height_ / 2 + 1)),
        tile_columns_(kTileWidth - width_ + 1) {}

  /// The frame's pixels from one sample to the next.
  float spacing() const { return std::sqrt(across_ * down_); }
  int tiles() const { return ceil_div(columns_, tile_columns_) * ceil_div(rows_, kTileRows); }
  Tile tile(int index) const {
    const int per_row = ceil_div(columns_, tile_columns_);
    const int left = index % per_row * tile_columns_, top = index / per_row * kTileRows;
    return {left, top, std::min(tile_columns_, columns_ - left), std::min(kTileRows, rows_ - top)};
  }
  Box window(const Tile& tile, int x, int y) const {
    const float x0 = tile.left + x - width_ / 4.F, y0 = tile.top + y - height_ / 4.F;
    return Box{x0, y0, x0 + width_, y0 + height_}.scaled(across_, down_);
  }

 private:
  int width_, height_;
  float across_, down_;
  int columns_, rows_, tile_columns_;
};

// The best few windows that overlap neither each other nor an excluded box, best first.
class FernDetector::Shortlist {
 public:
  struct Entry : Proposal {
    int x, y;  // in its tile
  };

  Shortlist(size_t length, const Box& excluded) : length_(length), excluded_(excluded) {}

  const std::vector<Entry>& entries() const { return entries_; }
  bool wants(float score) const { return entries_.size() < length_ || score > entries_.back().score; }
  void offer(const Entry& entry) {
    const auto overlaps = [&](const Entry& other) { return iou(entry.box, other.box) > kSamePlaceOverlap; };
    const auto place = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Entry& other) { return other.score < entry.score; });
    if (iou(entry.box, excluded_) >= kBackgroundOverlap || std::any_of(entries_.begin(), place, overlaps))
      return;
    const auto worse = entries_.insert(place, entry) + 1;
    entries_.erase(std::remove_if(worse, entries_.end(), overlaps), entries_.end());
    if (entries_.size() > length_) entries_.pop_back();
  }

 private:
  size_t length_;
  Box excluded_;
  std::vector<Entry> entries_;
};

FernDetector::FernDetector(const Frame& frame, const Box& target, Random& random)
    : pairs_(draw_pairs(Pose::of(target), random)),
      counts_(kFerns, kBits, 2),
      first_size_(Pose::of(target).size()),
      codes_(size_t{kFerns} * kTileWidth, 0) {
  for (int copy = 0; copy < kFirstCopies; ++copy) {
    const uint16_t* codes = disturbed_codes(frame, target, random);
    counts_.add(codes, kObjectLabel);
    first_codes_.insert(first_codes_.end(), codes, codes + kFerns);
  }
  refresh_votes();
}

void FernDetector::sample(const Frame& frame, const Pose& region, int width, int height) {
  sharp_.resize(width, height);
  frame.sample(region, frame.level_for(region.scaled(1.F / width, 1.F / height).size()), sharp_);
  smooth(sharp_, 1, patch_);
  if (offsets_stride_ == patch_.stride()) return;
  offsets_stride_ = patch_.stride();
  offsets_ = pairs_.offsets(offsets_stride_);
}

const uint16_t* FernDetector::codes_at(int x, int y) {
  pairs_.codes(&patch_.at(x, y), offsets_, codes_.data());
  return codes_.data();
}

// The disturbances span the gaps between the windows that a scan tries.
const uint16_t* FernDetector::disturbed_codes(const Frame& frame, const Box& target, Random& random) {
  const int width = pairs_.width(), height = pairs_.height();
  const float size = std::exp(random.uniform(-0.12F, 0.12F)), shape = std::exp(random.uniform(-0.06F, 0.06F));
  const float across = random.uniform(-0.6F, 0.6F) / width, down = random.uniform(-1.F, 1.F) / height;
  const Pose copy =
      Pose::of(target).moved(across, down).turned(0.1F * random.normal()).scaled(size * shape, size / shape);
  // Smoothing needs one more sample on each side.
  sample(frame, copy.scaled((width + 2.F) / width, (height + 2.F) / height), width + 2, height + 2);
  return codes_at(1, 1);
}

void FernDetector::learn_target(const Frame& frame, const Box& target, Random& random) {
  for (int copy = 0; copy < kCopies; ++copy)
    counts_.add(disturbed_codes(frame, target, random), kObjectLabel);
  ++lessons_since_refresh_;
  if (counts_.examples(kObjectLabel) < kMostExamples) return;
  counts_.halve();
  for (size_t i = 0; i < first_codes_.size(); i += kFerns) counts_.add(&first_codes_[i], kObjectLabel);
}

void FernDetector::refresh_votes() {
  votes_ = log_odds(counts_, [](float examples) { return Likelihood{examples + 1, kPrior / kCodes}; });
  lessons_since_refresh_ = 0;
}

void FernDetector::scan(const Frame& frame, const Tiling& tiling, int index, Shortlist& shortlist) {
  const Tiling::Tile tile = tiling.tile(index);
  const Box first = tiling.window(tile, 0, 0), last = tiling.window(tile, tile.columns - 1, tile.rows - 1);
  sample(frame, Pose::of({first.x0, first.y0, last.x1, last.y1}), tile.columns + pairs_.width() - 1,
         tile.rows + pairs_.height() - 1);
  std::array<float, kTileWidth> sums = {};
  // Every other row is enough. Rounds of searches take the even and the odd ones in turn.
  for (int y = searches_ / 3 % 2; y < tile.rows; y += 2) {
    pairs_.adjacent_codes(patch_.row(y), tile.columns, offsets_, codes_.data(), kTileWidth);
    if (!shortlist.wants(FERNERY_DISPATCH(sum_votes)(codes_.data(), kTileWidth, kFerns, kCodes, votes_.data(),
                                                     tile.columns, sums.data())))
      continue;
    for (int x = 0; x < tile.columns; ++x) {
      if (!shortlist.wants(sums[x])) continue;
      const bool crest =
          (x == 0 || sums[x] > sums[x - 1]) && (x + 1 == tile.columns || sums[x] >= sums[x + 1]);
      if (crest) shortlist.offer({{tiling.window(tile, x, y), sums[x]}, x, y});
    }
  }
}

int FernDetector::patrols_needed(const Frame& frame, const Box& target) const {
  return Tiling(frame, pairs_, target, 0).tiles();
}

std::optional<Box> FernDetector::patrol(const Frame& frame, const Box& target, Random& random) {
  if (++lessons_since_refresh_ >= kLessonsPerRefresh) refresh_votes();
  const Tiling tiling(frame, pairs_, target, kPatrolSteps[patrol_size_]);
  const int index = std::min(patrol_tile_, tiling.tiles() - 1);
  if (++patrol_tile_ >= tiling.tiles()) {
    patrol_tile_ = 0;
    patrol_size_ = (patrol_size_ + 1) % static_cast<int>(kPatrolSteps.size());
  }
  if (index < 0) return std::nullopt;

  Shortlist hardest(kHardBackground, target);
  scan(frame, tiling, index, hardest);
  const Tiling::Tile tile = tiling.tile(index);
  for (int i = 0; i < kRandomBackground; ++i) {
    const int x = random.below(tile.columns), y = random.below(tile.rows);
    if (iou(tiling.window(tile, x, y), target) < kBackgroundOverlap)
      counts_.add(codes_at(x, y), kBackgroundLabel);
  }
  for (const Shortlist::Entry& entry : hardest.entries())
    counts_.add(codes_at(entry.x, entry.y), kBackgroundLabel, 2);
  if (hardest.entries().empty()) return std::nullopt;
  return hardest.entries().front().box;
}

std::vector<Proposal> FernDetector::search(const Frame& frame, const Box& last) {
  if (lessons_since_refresh_ > 0) refresh_votes();
  searches_ = (searches_ + 1) % 6;
  // More windows hold more false alarms for the target to be among.
  Shortlist likeliest(std::min(8 + patrols_needed(frame, last) / 2, 48), {});
  const auto to_first = static_cast<int>(std::log(first_size_ / Pose::of(last).size()) / std::log(kSizeStep));
  for (int steps = std::min(0, to_first) - kStepsDown; steps <= std::max(0, to_first) + kStepsUp; ++steps) {
    // The small sizes have the most windows, so they are tried least often.
    if ((steps + searches_) % (steps >= -kNearSteps ? 3 : 6) != 0) continue;
    const Tiling tiling(frame, pairs_, last, steps);
    if (steps < -1 && tiling.spacing() < 1) continue;
    for (int tile = 0; tile < tiling.tiles(); ++tile) scan(frame, tiling, tile, likeliest);
  }
  return {likeliest.entries().begin(), likeliest.entries().end()};
}

std::vector<Proposal> FernDetector::others(const Frame& frame, const Box& target) {
  Shortlist likeliest(kMostOthers, target);
  const Tiling tiling(frame, pairs_, target, 0);
  for (int tile = 0; tile < tiling.tiles(); ++tile) scan(frame, tiling, tile, likeliest);
  return {likeliest.entries().begin(), likeliest.entries().end()};
}

}  // namespace fernery::track
