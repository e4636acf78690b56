// Finds defects by how far each place of an image is from what good parts showed. Models are trained in
// Python.
#pragma once

#include "fernery/core/archive.hpp"
#include "fernery/core/image.hpp"
#include "fernery/core/threads.hpp"

namespace fernery {

namespace inspection {
struct Model;
}

struct Inspection {
  float score = 0;         ///< the map's peak; a typical good part scores 1, and higher is worse
  bool defective = false;  ///< whether the score is above the threshold
  Plane<float> map;        ///< at the image's size, on the score's scale
  std::vector<Box> boxes;  ///< round the defects, worst first; none for a good part
};

class Inspector {
 public:
  explicit Inspector(const Archive& archive);
  static Inspector load(const std::filesystem::path& path) { return load_model<Inspector>(path); }
  const Archive& archive() const { return archive_; }

  /// The highest score that passes, at the false reject rate that the model was saved with.
  float threshold() const { return threshold_; }

  Inspection inspect(const ImageView& image, const Execution& execution = {}) const {
    return inspect(image, threshold(), execution);
  }
  Inspection inspect(const ImageView& image, float threshold, const Execution& execution = {}) const;
  /// The score alone, which needs no map at the image's size.
  float score(const ImageView& image, const Execution& execution = {}) const;

 private:
  Archive archive_;
  std::shared_ptr<const inspection::Model> model_;
  float threshold_;
};

}  // namespace fernery
