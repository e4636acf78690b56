// The image pyramid that every method scans. Level k has cells of cell × 2^(k / levels_per_octave) pixels,
// laid from the image's corner. It is built in tiles, so memory does not grow with the image.
#pragma once

#include <functional>

#include "core/int_box.hpp"
#include "core/turning.hpp"
#include "fernery/core/random.hpp"
#include "fernery/features/cell_map.hpp"

namespace fernery::detection {

/// A window of whole cells, with an object in its middle.
struct ScanWindow {
  int columns, rows;
  float object_width, object_height;  ///< in cells
  int first_level;
  float overhang;  ///< the share of an object that may lie outside the image

  explicit ScanWindow(const Archive& shape);
  /// The object's box, for the window whose first cell is (x, y).
  Box object(const Lattice& lattice, int x, int y) const;
  /// The cells of the window whose object is this box.
  Lattice lattice(const Box& object) const;
};

/// An image that a pyramid has checked, seen along axes that may be turned.
struct Source {
  ImageView image;
  Scaling scaling;
  Turn turn;
  double width, height;  ///< of the view, which starts at 0; or 0 if it has no edges

  /// The view at an angle that just holds the whole image.
  Source turned(float angle) const;
  /// The view in which a turned box is upright, and has not moved. It cannot be scanned. It has no edges,
  /// unless it keeps the image's to look as an upright scan's would past them.
  Source about(const TurnedBox& place, bool keeps_edges = false) const {
    return {image, scaling, Turn::about(place.box, place.angle), keeps_edges ? width : 0,
            keeps_edges ? height : 0};
  }
};

/// The windows of a few levels whose corners lie in a rectangle of a view's pixels.
struct Tile {
  Source source;
  int first_level;
  double x0, y0, x1, y1;
};

class Pyramid {
 public:
  /// Receives a window's number, a level's cells and the positions of that window's corner among them.
  using Visitor = std::function<void(size_t window, const CellMap&, const Lattice&, const IntBox& corners)>;

  explicit Pyramid(const Archive& archive);

  bool hog() const { return hog_; }
  int colours() const { return colours_; }
  /// The planes that come from the image, and that a stored window holds.
  int base_planes() const;
  /// Those, and their box means.
  int planes() const { return base_planes() * (1 + means_); }

  /// In pixels.
  double cell_size(double level) const;

  /// Throws ModelError if the window cannot be scanned.
  void check(const ScanWindow& window) const;
  Source open(const ImageView& image) const;
  /// For a part of a training image, whose values are not checked again.
  Source open_part(const ImageView& image) const;
  /// Largest first.
  std::vector<Tile> tiles(const Source& source, Span<const ScanWindow> windows) const;
  void scan(const Tile& tile, Span<const ScanWindow> windows, const Visitor& visit) const;

  /// Visits a grid that is exactly one window, for each box. Like a scan's, its channels are pooled from
  /// those of a finer scale, which is drawn at random.
  void sample(const Source& source, const ScanWindow& window, Span<const Box> boxes, Random& random,
              const std::function<void(size_t box, const CellMap&)>& visit) const;
  /// Makes a grid from a stored window.
  void restore(const ScanWindow& window, const uint8_t* bytes, CellMap& grid) const;

 private:
  IntBox corners(const Source& view, const ScanWindow& window, int level) const;
  void prepare(const Source& source, const Box& region, double pixel_size) const;
  const CellMap& fill(const Source& source, const Lattice& lattice, int columns, int rows) const;

  PixelRange range_;
  bool hog_;
  int colours_, cell_, levels_per_octave_;
  int levels_per_base_;  // that share one computation of the channels
  int means_;
};

}  // namespace fernery::detection
