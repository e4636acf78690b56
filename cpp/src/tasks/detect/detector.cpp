#include "fernery/tasks/detector.hpp"

#include "tasks/detect/search.hpp"

namespace fernery {
namespace {

Detection finished(detection::Candidate found, const Box& image) {
  TurnedBox place = found.place;
  if (found.quarters % 2 == 1)
    place.box =
        Box::around(place.box.centre_x(), place.box.centre_y(), place.box.height(), place.box.width());
  place.angle = std::fmod(place.angle + 90.F * found.quarters + 720, 360.F);
  return {intersection(place.hull(), image),
          1 / (1 + std::exp(-found.score)),
          found.label,
          std::move(found.parts),
          place.corners(),
          place.angle};
}

}  // namespace

Detector::Detector(const Archive& archive) : archive_(archive) {
  archive.require_kind("detector");
  model_ = std::make_shared<const detection::Model>(archive);
  for (const detection::Model* stage = model_.get(); stage != nullptr; stage = stage->second_stage.get()) {
    for (const detection::Shape& shape : stage->shapes) {
      require_intact(shape.scorer != nullptr && shape.scorer->parts() == stage->shapes[0].scorer->parts(),
                     "a scorer is missing, or has other parts than the rest");
    }
  }
}

const std::vector<std::string>& Detector::classes() const { return model_->classes; }

float Detector::threshold() const { return model_->threshold; }

bool Detector::any_angle() const { return model_->angles > 0; }

std::optional<int> Detector::parts() const {
  const detection::Model& last = model_->second_stage ? *model_->second_stage : *model_;
  return last.pyramid.hog() ? std::optional(last.shapes[0].scorer->parts()) : std::nullopt;
}

std::vector<std::pair<int, std::array<float, 2>>> Detector::smallest_objects() const {
  std::vector<std::pair<int, std::array<float, 2>>> objects;
  for (const detection::ScanWindow& window : model_->windows) {
    const auto cell = static_cast<float>(model_->pyramid.cell_size(window.first_level));
    objects.push_back(
        {model_->shapes[objects.size()].label, {window.object_width * cell, window.object_height * cell}});
  }
  return objects;
}

std::vector<Detection> Detector::detect(const ImageView& image, float threshold,
                                        const Execution& execution) const {
  require(threshold >= 0 && threshold <= 1, "the threshold must be from 0 to 1, not ", threshold);
  const float least = std::log(threshold / (1.0001F - threshold)) - 0.01F;
  std::vector<Detection> detections;
  for (detection::Candidate& candidate : detection::search(*model_, image, least, execution)) {
    Detection found = finished(std::move(candidate), image.bounds());
    if (found.score >= threshold) detections.push_back(std::move(found));
  }
  return detections;
}

}  // namespace fernery
