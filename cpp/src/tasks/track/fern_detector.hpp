// Ferns that tell the target from its background, learned online and slid over the whole frame (after Kalal,
// Mikolajczyk and Matas, 2012). A window scores the semi-naive Bayes log-odds Σ log P(code | target) /
// P(code | background). The ferns only propose places, as upright boxes: a filter has the last word.
#pragma once

#include <optional>

#include "fernery/learn/fern_counts.hpp"
#include "fernery/learn/pixel_pairs.hpp"
#include "tasks/track/frame.hpp"

namespace fernery::track {

struct Proposal {
  Box box;
  float score;
};

class FernDetector {
 public:
  FernDetector(const Frame& frame, const Box& target, Random& random);

  /// Counts a few randomly disturbed copies of the target.
  void learn_target(const Frame& frame, const Box& target, Random& random);

  /// Scans the next small tile of the frame, and counts some of what is not the target as background. Returns
  /// the place in it that is most like the target without being it, if there is one.
  std::optional<Box> patrol(const Frame& frame, const Box& target, Random& random);
  /// How many patrols cover the frame once, at the target's size.
  int patrols_needed(const Frame& frame, const Box& target) const;

  /// The likeliest places in the whole frame, best first, at some of the sizes that the target may have. Any
  /// three calls in a row cover the sizes near the last, and any six cover them all.
  std::vector<Proposal> search(const Frame& frame, const Box& last);
  /// The likeliest places in the whole frame other than the target's, at its size.
  std::vector<Proposal> others(const Frame& frame, const Box& target);

 private:
  class Tiling;
  class Shortlist;

  void sample(const Frame& frame, const Pose& region, int width, int height);
  const uint16_t* codes_at(int x, int y);
  const uint16_t* disturbed_codes(const Frame& frame, const Box& target, Random& random);
  void refresh_votes();
  void scan(const Frame& frame, const Tiling& tiling, int tile, Shortlist& shortlist);

  PixelPairs pairs_;
  FernCounts counts_;
  float first_size_;
  std::vector<uint16_t> first_codes_;  // counted again after each halving, so that the first look stays
  std::vector<float> votes_;           // the log-odds of each fern and code
  int lessons_since_refresh_ = 0, patrol_tile_ = 0, patrol_size_ = 0, searches_ = 0;

  Grey sharp_, patch_;  // the last region sampled, before and after smoothing
  std::vector<int32_t> offsets_;
  ptrdiff_t offsets_stride_ = 0;
  Buffer<uint16_t> codes_;
};

}  // namespace fernery::track
