#include <cmath>
#include <variant>

#include "fernery/tasks/classify.hpp"
#include "tasks/classify/default_classifier.hpp"
#include "tasks/classify/paper/classifier.hpp"

namespace fernery {
namespace {

using Method = std::variant<DefaultClassifier, PaperClassifier>;

Method read_method(const Archive& archive) {
  archive.require_kind("classifier");
  const std::string method = archive.text("method");
  if (method == "stacked") return DefaultClassifier(archive.section(method));
  require_intact(method == "pyramid", "its method is unknown");
  return PaperClassifier(archive.section(method));
}

}  // namespace

struct Classifier::Parts {
  Method method;
  std::vector<std::string> classes;
  PixelRange range;
  bool has_regions;
  std::optional<Familiarity> familiarity;
};

Classifier::Classifier(const Archive& archive) {
  Parts parts = {read_method(archive),
                 archive.texts("classes"),
                 PixelRange::read(archive, "range"),
                 archive.contains("regions"),
                 {}};
  const int count = std::visit([](const auto& method) { return method.class_count(); }, parts.method);
  require_intact(static_cast<size_t>(count) == parts.classes.size(), "it names ", parts.classes.size(),
                 " classes but scores ", count);
  if (archive.contains("familiarity/gains")) parts.familiarity.emplace(archive.section("familiarity"), count);
  parts_ = std::make_shared<Parts>(std::move(parts));
}

const std::vector<std::string>& Classifier::classes() const { return parts_->classes; }

bool Classifier::searches_windows() const { return parts_->has_regions; }

bool Classifier::sees_size() const {
  const auto* method = std::get_if<DefaultClassifier>(&parts_->method);
  return method != nullptr && method->sees_size();
}

Classification Classifier::classify(const ImageView& image) const { return assess(image); }

std::vector<Classification> Classifier::classify(Span<const ImageView> images,
                                                 const Execution& execution) const {
  const std::vector<Assessment> answers = assess(images, execution);
  return {answers.begin(), answers.end()};
}

Assessment Classifier::assess(const ImageView& image) const {
  const Scaling scaling = parts_->range.scaling(image);
  Opinion opinion =
      std::visit([&](const auto& method) { return method.classify(image, scaling); }, parts_->method);
  if (parts_->familiarity) return parts_->familiarity->assess(std::move(opinion));
  return {std::move(opinion.classification), NAN};
}

std::vector<Assessment> Classifier::assess(Span<const ImageView> images, const Execution& execution) const {
  std::vector<Assessment> answers(images.size());
  parallel_for(
      images.size(), execution,
      [&](size_t i, int) {
        try {
          answers[i] = assess(images[i]);
        } catch (const InvalidInput& error) {
          fail("images[", i, "]: ", error.what());
        }
      },
      "classifying");
  return answers;
}

}  // namespace fernery
