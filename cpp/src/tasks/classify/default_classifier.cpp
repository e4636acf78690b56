#include "tasks/classify/default_classifier.hpp"

#include "fernery/learn/softmax.hpp"
#include "tasks/classify/zooms.hpp"

namespace fernery {

DefaultClassifier::DefaultClassifier(const Archive& section)
    : describer_(section.section("describer")),
      whole_(section.section("whole"), describer_.parts()),
      score_learner_(section.section("stack")) {
  if (section.contains("regions/share")) {
    regions_.emplace(section.section("regions"), describer_);
    region_share_ = section.scalar<float>("regions/share", 0, 1);
  } else {
    zooms_ = section.scalar<uint8_t>("zooms", 0, 1) == 1;
  }
  require_intact(whole_.outputs() == class_count() && (!regions_ || regions_->classes() == class_count()),
                 "its stages have different classes");
}

Opinion DefaultClassifier::classify(const ImageView& image, Scaling scaling) const {
  const ImageWords words = describer_.words(image, scaling);
  std::vector<float> scores =
      whole_.apply(describer_.pool(words, zooms_ ? zoom_windows() : zoom_windows().subspan(0, 1)).view());
  Box box = image.bounds();
  if (regions_) {
    const RegionSearch::Found found = regions_->search(describer_, words);
    for (size_t c = 0; c < scores.size(); ++c) scores[c] += region_share_ * (found.scores[c] - scores[c]);
    box = found.box.scaled(box.width(), box.height());
  }
  std::vector<float> supports(scores.begin(), scores.begin() + class_count());
  score_learner_.standardise(scores);
  std::vector<float> probabilities = softmax(score_learner_.logits(zooms_ ? blend_zooms(scores) : scores));
  const auto label =
      static_cast<int>(std::max_element(probabilities.begin(), probabilities.end()) - probabilities.begin());
  return {{label, std::move(probabilities), box}, std::move(supports)};
}

}  // namespace fernery
