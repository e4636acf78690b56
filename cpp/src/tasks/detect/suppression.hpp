// Greedy non-maximum suppression.
#pragma once

#include <vector>

#include "fernery/core/turned_box.hpp"

namespace fernery::detection {

/// Each stage's log odds for an object; 0 from a stage that the model lacks.
struct Opinions {
  float scan = 0, verifier = 0, structure = 0;
};

/// A detection in the making.
struct Candidate {
  TurnedBox place;
  TurnedBox framed;  ///< the window's own box, before refinement
  int quarters = 0;  ///< quarter turns from `place` to the object's own first side
  size_t shape = 0;
  int label = 0;
  Opinions opinions;
  float score = 0;  ///< log odds
  std::vector<Box> parts;
};

/// Best first; equals keep their order.
void sort_by_score(std::vector<Candidate>& candidates);

/// Sorts by falling score, and drops each box that a better one explains: a box of its own class that shares
/// more than `overlap` of the smaller one's area, or nearly the same box of another class.
void suppress(std::vector<Candidate>& candidates, float overlap);

}  // namespace fernery::detection
