// Class posteriors on a coarse grid of pixels, and their way back to every pixel along the image's edges.
//
// Node (i, j) is the pixel (i × step + step / 2, j × step + step / 2). Two pixels whose guide values differ
// by a vector d are alike by 1 / (1 + sharpness × |d|²)². Smoothing is the edge-avoiding à-trous filter
// (Dammertz et al., 2010), and interpolation is joint bilateral upsampling (Kopf et al., 2007).
#pragma once

#include "core/int_box.hpp"
#include "fernery/features/box_tests.hpp"

namespace fernery::segment {

constexpr int kMaxStepLog2 = 3;
constexpr int kMaxSmoothingPasses = 5;
constexpr float kMaxSharpness = 1e3F;
/// A forest that never saw a class in some leaves has not ruled it out.
constexpr float kPosteriorFloor = 0.003F;

/// The first planes of a filter pyramid's levels, which say where the edges are.
struct Guide {
  Span<const CellPlanes> levels;
  int planes = 0;
  float sharpness = 0;  ///< for differences on the 0-255 scale; 0 ignores the edges
};

/// Scores for each class at the centres of cells that cover an image; bilinear in between.
struct ScoreGrid {
  int columns = 1, rows = 1;
  std::vector<float> scores;  ///< rows × columns × classes
};

/// Where a tile lies in its image.
struct Placement {
  IntBox region;
  int image_width = 0, image_height = 0;
};

struct Lattice;

/// posteriors = softmax(power × log(posteriors) + earlier_power × log(earlier) + logit_weight × logits +
/// grid), with kPosteriorFloor added before each logarithm.
struct Fusion {
  float power = 1, logit_weight = 0, earlier_power = 0;
  const Lattice* earlier = nullptr;
  ScoreGrid grid;
};

/// How a slice draws on the mean of its two neighbours: its posteriors are multiplied by (theirs / its own) ^
/// share, both smoothed by so many passes. Thick slices agree only at large, so fine detail stays its own.
struct Blend {
  float share = 0;
  int passes = 0;
};

struct Lattice {
  int step_log2 = 0;
  Planes posteriors;  ///< a plane of nodes for each class
  Planes logits;      ///< likewise those of a stage's networks, until fuse() uses them up

  /// Equal posteriors for an image of this size.
  Lattice(int image_width, int image_height, int step_log2, int classes);

  int classes() const { return static_cast<int>(posteriors.size()); }
  int width() const { return posteriors[0].width(); }
  int height() const { return posteriors[0].height(); }
  int pixel(int node) const { return (node << step_log2) + (1 << step_log2) / 2; }

  void fuse(const Fusion& fusion, const Placement& placement, const Execution& execution);
  /// Multiplies each class's posteriors by its weight, and brings each node's sum back to 1.
  void weigh(Span<const float> weights, const Execution& execution);
  /// Blends each node with those 2^pass nodes away along each axis.
  void smooth(int pass, const Guide& guide, const Execution& execution);

  /// Takes the posteriors of a lattice of the same image at another step, bilinear between its nodes.
  void resample(const Lattice& from, const Execution& execution);
  /// Becomes the mean of itself and another of its size.
  void average(const Lattice& other, const Execution& execution);
  void blend(const Lattice& before, const Lattice& after, Blend how, const Execution& execution);

  /// Each node's class; the first of equals.
  Plane<uint8_t> likeliest() const;
  void interpolate(int x, int y, const Guide& guide, float* posterior) const;
  /// The likeliest class at each pixel of a region, in rows `stride` apart; the first of equals.
  void label(const IntBox& region, const Guide& guide, uint8_t* labels, ptrdiff_t stride,
             const Execution& execution) const;
};

}  // namespace fernery::segment
