// The image pyramid that every method scans. Level k has cells of cell × 2^(k / levels_per_octave) pixels,
// laid from the image's corner. It is built in tiles, so memory does not grow with the image.
#pragma once

#include <functional>

#include "core/int_box.hpp"
#include "fernery/core/pixel_range.hpp"
#include "fernery/core/random.hpp"
#include "fernery/features/cell_map.hpp"

namespace fernery::detection {

/// A window of whole cells, with an object in its middle.
struct ScanWindow {
  int columns, rows;
  float object_width, object_height;  ///< in cells
  int first_level;

  explicit ScanWindow(const Archive& shape);
  /// The object's box, for the window whose first cell is (x, y).
  Box object(const Lattice& lattice, int x, int y) const;
  /// The cells of the window whose object is this box.
  Lattice lattice(const Box& object) const;
};

/// An image that a pyramid has checked.
struct Source {
  ImageView image;
  Scaling scaling;
};

/// The windows of a few levels whose corners lie in a rectangle of pixels.
struct Tile {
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
  std::vector<Tile> tiles(const ImageView& image, Span<const ScanWindow> windows) const;
  void scan(const Source& source, const Tile& tile, Span<const ScanWindow> windows,
            const Visitor& visit) const;

  /// Visits a grid that is exactly one window, for each box. Like a scan's, its channels are pooled from
  /// those of a finer scale, which is drawn at random.
  void sample(const Source& source, const ScanWindow& window, Span<const Box> boxes, Random& random,
              const std::function<void(size_t box, const CellMap&)>& visit) const;
  /// Makes a grid from a stored window.
  void restore(const ScanWindow& window, const uint8_t* bytes, CellMap& grid) const;

 private:
  IntBox corners(const ImageView& image, const ScanWindow& window, int level) const;
  void prepare(const Source& source, const Box& region, double pixel_size) const;
  const CellMap& fill(const Source& source, const Lattice& lattice, int columns, int rows) const;

  PixelRange range_;
  bool hog_;
  int colours_, cell_, levels_per_octave_;
  int levels_per_base_;  // that share one computation of the channels
  int means_;
};

}  // namespace fernery::detection
