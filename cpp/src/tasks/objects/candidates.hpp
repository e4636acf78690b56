// Candidates for objects. Each hill is one. Neighbours are then joined two at a time, the least divided
// first, and each union is one more. The objects are the disjoint candidates of the greatest total gain.
#pragma once

#include <deque>

#include "tasks/objects/relief.hpp"
#include "tasks/objects/voxels.hpp"

namespace fernery::objects {

/// The hills come first: hill n is candidate n - 1.
class Candidates {
 public:
  static constexpr int kOwnTraits = 31, kTraits = kOwnTraits + 10;
  using OwnTraits = std::array<float, kOwnTraits>;

  /// No union has more than `largest` voxels.
  Candidates(const Relief* relief, const int32_t* hills, int32_t count, const Voxels& voxels, int64_t largest,
             const Execution& execution);

  size_t size() const { return parents_.size(); }
  /// Of each, the union that it went into, which comes after it, or -1.
  Span<const int32_t> parents() const { return parents_; }
  Span<const Place> centres() const { return centres_; }
  /// What a forest judges some by, row after row: each one's shape, relief, shading and seams, and how it
  /// compares with its parent, its whole clump and the picture's other clumps. The first is its count of
  /// voxels. No turn changes any.
  std::vector<float> traits(size_t first, size_t count) const;

 private:
  void survey_clumps();

  int dimensions_;
  std::vector<int32_t> parents_, clumps_;
  std::vector<Place> centres_;
  std::deque<OwnTraits> own_;
  float usual_radius_ = 1, usual_shade_ = 1;
};

/// For each candidate, the chosen one that it is or lies in, or -1.
std::vector<int32_t> choose_candidates(Span<const int32_t> parents, Span<const float> gains);

}  // namespace fernery::objects
