// The steps of a detector's training that touch pixels or run its scorers. Python's recipe calls them in
// turn.
#pragma once

#include "fernery/learn/boosting.hpp"
#include "fernery/tasks/detector.hpp"
#include "tasks/detect/suppression.hpp"

namespace fernery {

/// A HOG value times this is its byte in a window.
constexpr float kHogCellScale = 250;
/// A cascade compares its running sum with a floor after each this many trees or ferns.
constexpr int kCascadeStep = 4;
constexpr int kMaxWindowCells = 96;  ///< along a side

/// Windows of one shape: count × rows × planes × columns bytes.
using Windows = Span<const uint8_t>;

struct MinedWindows {
  Buffer<uint8_t> windows;
  std::vector<TurnedBox> boxes;
  std::vector<float> scores;
};

/// A labelled box. The label -1 marks a region in which nothing counts as background.
struct TrueBox {
  TurnedBox place;
  int label;
};

/// A detector whose shapes need not have scorers yet.
class DetectorDraft {
 public:
  explicit DetectorDraft(const Archive& archive);

  /// A window's rows, planes and columns.
  std::array<int, 3> window_size(int shape) const;

  /// The windows whose objects would fill these boxes, which should lie close together. They are in
  /// the view in which `pivot` is upright.
  Buffer<uint8_t> cut(const ImageView& image, int shape, const TurnedBox& pivot, Span<const Box> boxes,
                      uint64_t seed) const;
  /// What a verifier sees of each box: see cut_patch.
  Buffer<uint8_t> patches(const ImageView& image, Span<const TurnedBox> places, int side) const;
  /// The detections at threshold 0, with each stage's opinion. Every shape must have its scorer.
  std::vector<detection::Candidate> search(const ImageView& image, const Execution& execution = {}) const;

  /// For each shape, up to limits[shape] of the best-scoring windows whose IoU with every true box of its
  /// class is below `overlap`. A shape without a scorer gives random windows.
  std::vector<MinedWindows> mine(const ImageView& image, Span<const TrueBox> truth, float overlap,
                                 Span<const int> limits, uint64_t seed) const;

  /// Boosted trees on a pool of random tests. The result lacks only its "floors".
  Archive boost_trees(int shape, Windows positives, Windows negatives, int pool,
                      const BoostSettings& settings) const;
  /// Semi-naive Bayes ferns of random appearance and shape bits. The result lacks only its "floors".
  Archive count_ferns(int shape, Windows positives, Windows negatives, int ferns, int bits,
                      uint64_t seed) const;

  /// For each window, the scorer's account of it, with no early rejection. A cascade gives its running sum at
  /// each step. A structure model gives each part's shift in x and y, and then the score.
  std::vector<float> explain(int shape, Windows windows, const Execution& execution = {}) const;

 private:
  std::shared_ptr<const detection::Model> model_;
};

}  // namespace fernery
