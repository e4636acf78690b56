// The classifier of Bosch, Zisserman and Muñoz (ICCV 2007): a forest, ferns or an SVM on pyramids of words
// and edges. A model trained on regions answers with the window and class of highest averaged posterior. An
// SVM is too dear for every window, so ferns rank them and it rescores the best few. With learned tests,
// the linear scores rank them.
#pragma once

#include <optional>

#include "fernery/learn/table_models.hpp"
#include "tasks/classify/familiarity.hpp"
#include "tasks/classify/paper/learned_tests.hpp"
#include "tasks/classify/paper/svm.hpp"
#include "tasks/classify/paper/window_search.hpp"

namespace fernery {

class PaperClassifier {
 public:
  explicit PaperClassifier(const Archive& section);

  int class_count() const;
  /// Runs on the calling thread.
  Opinion classify(const ImageView& image, Scaling scaling) const;

  /// A window, in working pixels, and a score for each class: the SVM's, or the log of the averaged
  /// posterior. Probabilities are the softmax of the scores times a sharpness fitted on held-out images.
  struct Verdict {
    Box window;
    std::vector<float> scores;
    std::vector<float> supports;  ///< for Familiarity
  };
  Verdict judge(const DescribedImage& image) const;
  /// descriptors × classes scores.
  std::vector<float> scores(Span<const uint8_t> descriptors) const;
  const PaperDescriber& describer() const { return describer_; }

 private:
  bool searches() const { return range_.least_width < 10 || range_.least_height < 10; }
  std::vector<float> posteriors(Span<const uint8_t> descriptors) const;
  std::vector<Box> best_windows(const DescribedImage& image, size_t count) const;

  PaperDescriber describer_;
  WindowRange range_;
  float sharpness_;
  std::optional<TableForest> forest_;
  std::optional<TableFerns> ferns_;
  std::optional<PaperSvm> svm_;
  std::optional<LearnedTests> learned_;
};

}  // namespace fernery
