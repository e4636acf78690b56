// The default classifier: Fisher vectors, ridge regression's class scores, and ferns or a forest stacked on
// those.
#pragma once

#include <optional>

#include "tasks/classify/familiarity.hpp"
#include "tasks/classify/regions.hpp"
#include "tasks/classify/score_learner.hpp"

namespace fernery {

class DefaultClassifier {
 public:
  explicit DefaultClassifier(const Archive& section);

  int class_count() const { return score_learner_.classes(); }
  bool sees_size() const { return describer_.sees_size(); }
  /// The supports are the ridge scores, without the closer views.
  Opinion classify(const ImageView& image, Scaling scaling) const;

 private:
  ImageDescriber describer_;
  LinearMap whole_;
  ScoreLearner score_learner_;
  bool zooms_ = false;
  std::optional<RegionSearch> regions_;
  float region_share_ = 0;  // of the scores; the whole image has the rest
};

}  // namespace fernery
