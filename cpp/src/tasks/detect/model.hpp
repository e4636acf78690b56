// A detector's parts, as read from its archive.
#pragma once

#include <array>

#include "tasks/detect/scorer.hpp"
#include "tasks/detect/suppression.hpp"
#include "tasks/detect/verifier.hpp"

namespace fernery::detection {

/// Box regression: four linear functions of a window's cells move the box's centre and scale its sides. For a
/// shape that turns, a fifth turns it, and two more point along the object's first side.
class Refiner {
 public:
  struct Fit {
    TurnedBox place;
    int quarters;  ///< quarter turns from the box's first side to the object's
  };

  Refiner() = default;
  Refiner(const Archive& shape, const Pyramid& pyramid, const ScanWindow& window, bool turns);
  Fit refine(const TurnedBox& framed, const CellMap& grid, const Hit& hit) const;

 private:
  static constexpr int kUpright = 4, kTurned = kBoxChanges + 2;

  int columns_ = 0, rows_ = 0, planes_ = 0, outputs_ = 0;
  Buffer<int8_t> weights_;
  std::array<float, kTurned> gains_ = {}, offsets_ = {};
};

/// What finds the objects of one class that have about one aspect ratio.
struct Shape {
  int label = 0;
  bool turns = false;              ///< whether it is looked for at every angle of the scan
  std::unique_ptr<Scorer> scorer;  ///< only a draft may lack it
  Refiner refiner;
  float gain = 1, offset = 0;  ///< from a score to its log odds

  float log_odds(float score) const { return gain * score + offset; }
};

struct Model {
  explicit Model(const Archive& archive);

  /// The tiles of the image's view at each angle.
  std::vector<Tile> tiles(const Source& source) const;
  /// Visits the shapes that are looked for at the tile's angle.
  void scan(const Tile& tile, const Pyramid::Visitor& visit) const;
  /// The stages' opinions as one.
  float log_odds(int label, const Opinions& opinions) const;

  std::vector<std::string> classes;
  Pyramid pyramid;
  std::vector<ScanWindow> windows;  ///< one for each shape
  std::vector<Shape> shapes;
  float threshold, overlap;
  /// How many the scan takes in a quarter turn; its windows know all four quarters. 0 for upright boxes
  /// alone.
  int angles = 0;
  /// For each class, the weight of each opinion, and an offset.
  std::vector<std::array<float, 4>> calibration;
  std::unique_ptr<const Verifier> verifier;
  /// A structure model with a shape for each of ours, which scores our survivors again.
  std::unique_ptr<const Model> second_stage;
};

/// A scorer's hits, but for those that one of their eight neighbours beats, or equals and comes before.
std::vector<Hit> peaks(const Scorer& scorer, const CellMap& grid, const IntBox& corners);

inline bool holds_centre(const Box& image, const Box& box) {
  return box.centre_x() >= 0 && box.centre_x() <= image.x1 && box.centre_y() >= 0 &&
         box.centre_y() <= image.y1;
}

}  // namespace fernery::detection
