// Finds objects by scoring a window at every position and scale, and perhaps angle. Models are trained in
// Python.
#pragma once

#include <array>
#include <optional>

#include "fernery/core/archive.hpp"
#include "fernery/core/image.hpp"
#include "fernery/core/threads.hpp"
#include "fernery/core/turned_box.hpp"

namespace fernery {

namespace detection {
struct Model;
}

struct Detection {
  Box box;                 ///< upright, and inside the image
  float score = 0;         ///< from 0 to 1
  int label = 0;           ///< a position in classes()
  std::vector<Box> parts;  ///< empty unless the model uses the structure kernel
  Quad corners = {};       ///< clockwise; those of `box` unless the model finds objects at any angle
  float angle = 0;         ///< of the first side, in degrees clockwise from +x, from 0 to under 360
};

class Detector {
 public:
  explicit Detector(const Archive& archive);
  static Detector load(const std::filesystem::path& path) { return load_model<Detector>(path); }
  const Archive& archive() const { return archive_; }

  const std::vector<std::string>& classes() const;
  /// The least score that the model was saved with.
  float threshold() const;
  /// Whether objects are found at any angle, with turned corners.
  bool any_angle() const;
  /// How many parts each detection has, if the model uses the structure kernel.
  std::optional<int> parts() const;
  /// For each window, its class and the width and height of the smallest box that it finds.
  std::vector<std::pair<int, std::array<float, 2>>> smallest_objects() const;

  /// The objects that score at least the threshold, best first. An image smaller than the window has none.
  std::vector<Detection> detect(const ImageView& image, const Execution& execution = {}) const {
    return detect(image, threshold(), execution);
  }
  /// A threshold of 0 keeps all that survive suppression.
  std::vector<Detection> detect(const ImageView& image, float threshold,
                                const Execution& execution = {}) const;

 private:
  Archive archive_;
  std::shared_ptr<const detection::Model> model_;
};

}  // namespace fernery
