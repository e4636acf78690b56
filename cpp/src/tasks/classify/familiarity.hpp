// How like the training images a picture is, and so how sure an answer may be.
//
// A method gives each class a support, which is near zero for a picture that has nothing of the class. The
// evidence is the best support, with the classes on one scale. Familiarity is the share of held-out training
// images that had less. Where the evidence is lower than theirs usually is, the top probability has a
// ceiling, which falls with it to an even share.
#pragma once

#include "fernery/core/archive.hpp"
#include "fernery/tasks/classification.hpp"

namespace fernery {

/// What a method says, before familiarity has tempered it.
struct Opinion {
  Classification classification;
  std::vector<float> supports;
};

class Familiarity {
 public:
  Familiarity(const Archive& section, int classes);

  /// It keeps the label, and the order of the probabilities.
  Assessment assess(Opinion opinion) const;

 private:
  std::vector<float> gains_, held_out_;  // the second in ascending order
  float strange_, usual_;                // the evidence at which the ceiling is an even share, and 1
};

}  // namespace fernery
