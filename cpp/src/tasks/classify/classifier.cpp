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
};

Classifier::Classifier(const Archive& archive)
    : parts_(
          std::make_shared<Parts>(Parts{read_method(archive), archive.texts("classes"),
                                        PixelRange::read(archive, "range"), archive.contains("regions")})) {
  const size_t count = std::visit([](const auto& method) { return method.class_count(); }, parts_->method);
  require_intact(count == classes().size(), "it names ", classes().size(), " classes but scores ", count);
}

const std::vector<std::string>& Classifier::classes() const { return parts_->classes; }

bool Classifier::searches_windows() const { return parts_->has_regions; }

Classification Classifier::classify(const ImageView& image) const {
  const Scaling scaling = parts_->range.scaling(image);
  return std::visit([&](const auto& method) { return method.classify(image, scaling); }, parts_->method);
}

std::vector<Classification> Classifier::classify(Span<const ImageView> images,
                                                 const Execution& execution) const {
  std::vector<Classification> answers(images.size());
  parallel_for(
      images.size(), execution,
      [&](size_t i, int) {
        try {
          answers[i] = classify(images[i]);
        } catch (const InvalidInput& error) {
          fail("images[", i, "]: ", error.what());
        }
      },
      "classifying");
  return answers;
}

}  // namespace fernery
