// The search over position and scale that both finds training regions and locates an object at prediction.
//
// Windows lie on the 10-pixel grid, and their width and height are tenths of the image's. At each scale a
// window slides over the image two steps of the grid at a time. The best two are then moved, widened and
// narrowed one step at a time, for as long as that finds better ones.
#pragma once

#include <functional>

#include "tasks/classify/paper/describer.hpp"

namespace fernery {

/// A window's corner in steps of the grid, and its size in tenths of the image.
struct GridWindow {
  int column = 0, row = 0, width_tenths = 10, height_tenths = 10;

  std::array<int, 4> key() const { return {column, row, width_tenths, height_tenths}; }
  /// In working pixels.
  Box box(const DescribedImage& image) const;
};

/// The sizes that a search may try, in tenths of the image.
struct WindowRange {
  int least_width, least_height, most_width, most_height;

  GridWindow largest() const { return {0, 0, most_width, most_height}; }
};

struct ScoredWindow {
  GridWindow window;
  float score;
};

/// Gives a score, the higher the better, to each of a few windows from their descriptors.
using WindowScorer = std::function<void(Span<const uint8_t> descriptors, Span<float> scores)>;

/// Every window that was tried, best first. `start` is tried first, and so wins a tie.
std::vector<ScoredWindow> search_windows(const PaperDescriber& describer, const DescribedImage& image,
                                         WindowRange range, GridWindow start, const WindowScorer& scorer);

}  // namespace fernery
