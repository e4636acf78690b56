// A detector's parts, as read from its archive.
#pragma once

#include <array>

#include "tasks/detect/scorer.hpp"

namespace fernery::detection {

/// Box regression: four linear functions of a window's cells move the box's centre and scale its sides.
class Refiner {
 public:
  Refiner() = default;
  Refiner(const Archive& shape, const Pyramid& pyramid, const ScanWindow& window);
  Box refine(const Box& box, const CellMap& grid, const Hit& hit) const;

 private:
  int columns_ = 0, rows_ = 0, planes_ = 0;
  Buffer<int8_t> weights_;
  std::array<float, 4> gains_ = {}, offsets_ = {};
};

/// What finds the objects of one class that have about one aspect ratio.
struct Shape {
  int label = 0;
  std::unique_ptr<Scorer> scorer;  ///< only a draft may lack it
  Refiner refiner;
  float gain = 1, offset = 0;  ///< from a score to its log odds

  float log_odds(float score) const { return gain * score + offset; }
};

struct Model {
  explicit Model(const Archive& archive);

  std::vector<std::string> classes;
  Pyramid pyramid;
  std::vector<ScanWindow> windows;  ///< one for each shape
  std::vector<Shape> shapes;
  float threshold, overlap;
  /// A structure model with a shape for each of ours, whose log odds are added to those of our survivors.
  std::unique_ptr<const Model> second_stage;
};

/// Removes each hit that one of its eight neighbours beats, or equals and comes before.
void keep_peaks(std::vector<Hit>& hits);

}  // namespace fernery::detection
