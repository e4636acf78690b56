// Finding the object in an image. Some two thousand windows are ranked by a linear score on their word
// counts, which all come from one integral histogram. The best few that differ are then rescored on their
// Fisher vectors.
#pragma once

#include "fernery/features/word_counts.hpp"
#include "fernery/learn/linear_map.hpp"

namespace fernery {

/// The windows that are ranked: from 5/18 of each side to all of it, at every place on the lattice.
Span<const LatticeWindow> search_windows();

/// Scores each window for each class by how well it would overlap such an object.
class WindowRanker {
 public:
  WindowRanker(const Archive& archive, int words)
      : map_(archive, std::vector<int32_t>{kCountCells * kCountCells * words}) {}

  int classes() const { return map_.outputs(); }
  /// search_windows() × classes() scores, from integral_counts.
  std::vector<float> rank(Span<const uint16_t> integral) const;
  /// Where an object that is known to be of this class lies, in shares of the image's sides.
  Box region(Span<const uint16_t> integral, int label) const;
  /// A window's box made finer than the lattice: the mean of the windows around it, weighted by their scores.
  Box settle(Span<const float> scores, int label, size_t window) const;

 private:
  LinearMap map_;
};

class RegionSearch {
 public:
  struct Found {
    Box box;                    ///< in shares of the image's sides
    std::vector<float> scores;  ///< for each class: the mean over the rescored windows, weighted to the best
  };

  RegionSearch(const Archive& archive, const ImageDescriber& describer);

  int classes() const { return ranker_.classes(); }
  /// With the describer that it was made with.
  Found search(const ImageDescriber& describer, const ImageWords& words) const;

 private:
  WindowRanker ranker_;
  LinearMap scorer_;
};

}  // namespace fernery
