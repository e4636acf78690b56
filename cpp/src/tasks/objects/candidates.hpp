// Candidates for objects. Each hill is one. Neighbours are then joined two at a time, the least divided
// first, and each union is one more. The objects are the disjoint candidates of the greatest total gain.
#pragma once

#include "tasks/objects/relief.hpp"
#include "tasks/objects/voxels.hpp"

namespace fernery::objects {

constexpr int kTraits = 31;

struct Candidate {
  /// What a forest judges it by: its shape, relief and shading, and those of its seams. The first is its
  /// count of voxels. No turn changes any.
  std::array<float, kTraits> traits;
  Place centre;
};

/// Calls take() for each candidate, the hills first: hill n is candidate n - 1. No union has more than
/// `largest` voxels. Returns each candidate's parent, which comes after it, or -1.
std::vector<int32_t> grow_candidates(const Relief* relief, const int32_t* hills, int32_t count,
                                     const Voxels& voxels, int64_t largest, const Execution& execution,
                                     const std::function<void(const Candidate&)>& take);

/// For each candidate, the chosen one that it is or lies in, or -1.
std::vector<int32_t> choose_candidates(Span<const int32_t> parents, Span<const float> gains);

}  // namespace fernery::objects
