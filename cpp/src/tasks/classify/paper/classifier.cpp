#include "tasks/classify/paper/classifier.hpp"

#include <cmath>

#include "fernery/learn/softmax.hpp"

namespace fernery {
namespace {

constexpr size_t kRescoredWindows = 8;
// Keeps a class that no leaf has seen from being impossible.
constexpr float kLeastPosterior = 1e-3F;

WindowRange read_range(const Archive& section) {
  const auto tenths = section.get_within<uint8_t>("window_tenths", {2, 2}, 1, 10);
  require_intact(tenths[0] <= tenths[2] && tenths[1] <= tenths[3], "its range of windows is reversed");
  return {tenths[0], tenths[1], tenths[2], tenths[3]};
}

// Appends the sums of so many leaves' shares as a mean, and clears them. An empty leaf adds nothing but still
// counts. Otherwise the search would be won by a strange window that only one fern has a leaf for.
void take_average(std::vector<uint32_t>& sums, size_t leaves, std::vector<float>& averages) {
  const float scale = 1.F / Posteriors::kOne / static_cast<float>(leaves);
  for (uint32_t& sum : sums) averages.push_back(static_cast<float>(std::exchange(sum, 0)) * scale);
}

}  // namespace

PaperClassifier::PaperClassifier(const Archive& section)
    : describer_(section), range_(read_range(section)), sharpness_(section.scalar("sharpness", 1e-3F, 1e3F)) {
  const std::string learner = section.text("learner");
  if (learner == "svm") svm_.emplace(section.section("svm"), describer_.weights());
  if (learner == "learned") {
    const std::vector<int32_t>& parts = describer_.parts();
    require_intact(std::all_of(parts.begin(), parts.end(), [](int32_t length) { return length % 4 == 0; }),
                   "its words do not come in fours");
    learned_.emplace(section, parts);
  }
  if (learner == "forest") forest_.emplace(section.section("forest"));
  if (learner == "ferns" || (svm_ && searches())) ferns_.emplace(section.section("ferns"));
  require_intact(svm_ || forest_ || ferns_ || learned_, "its learner is unknown");
  const auto fits = [&](const auto& model) {
    return !model || (model->columns() == describer_.length() && model->classes() == class_count());
  };
  require_intact(class_count() >= 1 && fits(forest_) && fits(ferns_), "its learner does not fit its cues");
}

int PaperClassifier::class_count() const {
  if (learned_) return learned_->classes();
  return svm_ ? svm_->classes() : forest_ ? forest_->classes() : ferns_ ? ferns_->classes() : 0;
}

std::vector<float> PaperClassifier::posteriors(Span<const uint8_t> descriptors) const {
  const size_t length = describer_.length();
  const TableView table = TableView::by_rows(descriptors.data(), descriptors.size() / length, length);
  std::vector<float> averages;
  std::vector<uint32_t> sums(class_count());
  if (forest_) {
    const size_t trees = forest_->forest().trees().size();
    const Buffer<uint32_t> leaves = forest_->leaves(table, {1});
    for (size_t row = 0; row < table.rows; ++row) {
      for (size_t tree = 0; tree < trees; ++tree)
        forest_->forest().posteriors().add_to(leaves[row * trees + tree], sums.data());
      take_average(sums, trees, averages);
    }
  } else if (ferns_) {
    const Ferns& ferns = ferns_->ferns();
    ferns_->coder().for_each_row(table, {1}, [&](size_t, const uint32_t* codes) {
      for (int fern = 0; fern < ferns.tests().ferns(); ++fern) {
        if (const int64_t leaf = ferns.leaf(fern, codes[fern]); leaf >= 0)
          ferns.posteriors().add_to(leaf, sums.data());
      }
      take_average(sums, ferns.tests().ferns(), averages);
    });
  }
  return averages;
}

std::vector<float> PaperClassifier::scores(Span<const uint8_t> descriptors) const {
  if (learned_) return learned_->logits(learned_->linear_scores(descriptors));
  if (svm_) return svm_->scores(descriptors);
  std::vector<float> scores = posteriors(descriptors);
  for (float& score : scores) score = std::log(score + kLeastPosterior);
  return scores;
}

std::vector<Box> PaperClassifier::best_windows(const DescribedImage& image, size_t count) const {
  const auto highest_posterior = [&](Span<const uint8_t> descriptors, Span<float> highest) {
    const std::vector<float> all = learned_ ? learned_->linear_scores(descriptors) : posteriors(descriptors);
    const size_t classes = class_count();
    for (size_t i = 0; i < highest.size(); ++i)
      highest[i] = *std::max_element(all.data() + i * classes, all.data() + (i + 1) * classes);
  };
  const std::vector<ScoredWindow> ranked =
      search_windows(describer_, image, range_, range_.largest(), highest_posterior);
  std::vector<Box> windows(std::min(count, ranked.size()));
  for (size_t i = 0; i < windows.size(); ++i) windows[i] = ranked[i].window.box(image);
  return windows;
}

PaperClassifier::Verdict PaperClassifier::judge(const DescribedImage& image) const {
  const std::vector<Box> windows =
      searches() ? best_windows(image, svm_ ? kRescoredWindows : 1) : std::vector{image.bounds()};
  Buffer<uint8_t> descriptors(windows.size() * describer_.length());
  PaperDescriber::Windows(describer_, image).pool(windows, descriptors.data());
  if (learned_) {
    const std::vector<float> linear = learned_->linear_scores(descriptors);
    return {windows[0], learned_->logits(linear), linear};
  }
  const std::vector<float> all = scores(descriptors);
  const ptrdiff_t classes = class_count(),
                  best = (std::max_element(all.begin(), all.end()) - all.begin()) / classes;
  Verdict verdict = {windows[best], {all.begin() + best * classes, all.begin() + (best + 1) * classes}, {}};
  // An SVM scores other classes' images near -1.
  for (const float score : verdict.scores)
    verdict.supports.push_back(svm_ ? (score + 1) / 2 : std::exp(score));
  return verdict;
}

Opinion PaperClassifier::classify(const ImageView& image, Scaling scaling) const {
  const DescribedImage described = describer_.describe(image, scaling);
  const auto [window, scores, supports] = judge(described);
  // Dividing first makes the working image's border exactly the image's.
  const Box shares = {window.x0 / described.width, window.y0 / described.height, window.x1 / described.width,
                      window.y1 / described.height};
  return {{static_cast<int>(std::max_element(scores.begin(), scores.end()) - scores.begin()),
           softmax(scores, sharpness_), shares.scaled(image.width, image.height)},
          supports};
}

}  // namespace fernery
