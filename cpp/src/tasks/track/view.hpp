// What the filters see of a frame: a grid of cells around a pose, each with its gradients and colour.
#pragma once

#include "tasks/track/colour_ferns.hpp"
#include "tasks/track/kernels.hpp"

namespace fernery::track {

/// The cells that cover the target and a little of its surroundings. They stretch and turn with its pose.
struct TaperedWindow {
  TaperedWindow(const Pose& first, const ColourFerns& colours);

  /// Sets the emphasis from the cells' colour posteriors on the target.
  void emphasise(const Plane<float>& posteriors);

  /// They give the cells their posteriors, and must outlive the window.
  const ColourFerns& colours;

  int columns, rows;
  /// A cell's sides, as fractions of the target's width and height.
  float cell_width, cell_height;
  /// How much each cell counts: less towards the edge, where background is likelier.
  std::vector<float> taper;
  /// The taper is the product of these.
  std::vector<float> column_taper, row_taper;
  /// The taper's sum.
  float area;
  /// How much a filter learns from each cell: the taper, less where the cell has the background's colours (as
  /// in Lukežič et al., 2017). It has the same sum.
  std::vector<float> emphasis;
};

/// The window at a pose, and at each shift of up to `reach` cells from it.
class View {
 public:
  View() = default;
  View(const Frame& frame, const TaperedWindow& window, const Pose& pose, int reach)
      : View(frame, window, pose, reach, level_for(frame, window, pose)) {}
  /// Views that are compared closely must come from one level of the frame's pyramid.
  View(const Frame& frame, const TaperedWindow& window, const Pose& pose, int reach, int level);
  static int level_for(const Frame& frame, const TaperedWindow& window, const Pose& pose);

  const Pose& pose() const { return pose_; }
  int reach() const { return reach_; }
  CellBlock block(int dx, int dy) const {
    const ptrdiff_t stride = (columns_ + 2 * reach_) * kCellValues;
    return {&values_[(dy + reach_) * stride + (dx + reach_) * kCellValues], stride, columns_, rows_};
  }
  /// Each cell's mean colour posterior.
  const Plane<float>& posteriors() const { return posteriors_; }
  /// The tapered mean of the colour posterior at each shift, in rows.
  std::vector<float> colour_means(const TaperedWindow& window) const;
  /// The factor that brings a block to unit length.
  float gain(int dx, int dy) const { return gains_[(dy + reach_) * (2 * reach_ + 1) + dx + reach_]; }

 private:
  std::vector<float> tapered_sums(const TaperedWindow& window, const float* cells, ptrdiff_t stride) const;
  void measure_gains(const TaperedWindow& window);

  Pose pose_;
  int columns_ = 0, rows_ = 0, reach_ = 0;
  Buffer<float> values_;
  std::vector<float> gains_;
  Plane<float> posteriors_;
};

}  // namespace fernery::track
