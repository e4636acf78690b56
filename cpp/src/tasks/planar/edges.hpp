// Points on a picture's edges, and how well a frame bears them out.
#pragma once

#include "tasks/planar/edge_kernels.hpp"
#include "tasks/planar/homography.hpp"

namespace fernery::planar {

struct Edge {
  Point at, normal;
  float strength = 0;
  bool either = false;  ///< which side is the brighter depends on the background
};

/// The peaks of the gradient at one level, at least this strong, in the pixels of level 0.
std::vector<Edge> find_edges(const ScaleSpace& picture, int level, float least_strength);

/// Edges as the kernels read them. Any first few are spread over the whole.
class Edges {
 public:
  Edges() = default;
  /// Keeps at most `most` of them.
  Edges(Span<const Edge> edges, int most);

  int size() const { return table_.width(); }
  Edge operator[](int i) const {
    return {{table_.at(i, edge_row::x), table_.at(i, edge_row::y)},
            {table_.at(i, edge_row::normal_x), table_.at(i, edge_row::normal_y)},
            table_.at(i, edge_row::strength),
            table_.at(i, edge_row::either) > 0};
  }
  const Plane<float>& table() const { return table_; }

 private:
  Plane<float> table_;
};

/// What one level of a frame shows where some edges should be. Distances are in the level's pixels.
class EdgeProbe {
 public:
  explicit EdgeProbe(const ScaleSpace& frame) : frame_(frame) {}

  /// Probes for at most `most` of the edges, which must outlive the answers.
  void look(const Edges& edges, const Homography& homography, int level, int most = INT32_MAX);

  const ScaleSpace& frame() const { return frame_; }
  const Edges& edges() const { return *edges_; }
  int level() const { return level_; }
  int size() const { return size_; }
  /// Whether an edge was found that runs the right way, and is not much fainter than the others make likely.
  bool seen(int i) const {
    const Plane<float>& table = edges_->table();
    const float gain = gains_[table.at(i, edge_row::either) > 0 ? 1 : 0];
    return strength(i) > std::max(kNoise, kFaintest * gain * table.at(i, edge_row::strength));
  }
  float strength(int i) const { return seen_.at(i, edge_row::strength); }
  float offset(int i) const { return seen_.at(i, edge_row::offset); }
  Point expected(int i) const { return {seen_.at(i, edge_row::x), seen_.at(i, edge_row::y)}; }
  Point normal(int i) const { return {seen_.at(i, edge_row::normal_x), seen_.at(i, edge_row::normal_y)}; }
  bool matches(int i, float tolerance) const { return seen(i) && std::abs(offset(i)) <= tolerance; }
  int count_matches(float tolerance) const;

  /// One step of reweighted least squares on the distances to the edges seen, which have no weight beyond
  /// `cutoff`. The homography must be the one looked at. `radius` is the part's, about `centre`.
  Homography refit(Motion motion, Point centre, float radius, float cutoff) const;

 private:
  static constexpr float kNoise = 0.6F, kFaintest = 0.3F;

  Homography refit_perspective(float radius, float cutoff) const;

  const ScaleSpace& frame_;
  const Edges* edges_ = nullptr;
  Homography homography_;
  int level_ = 0, size_ = 0;
  std::array<float, 2> gains_ = {};  // the frame's strengths over the reference's, by Edge::either
  Plane<float> seen_;
};

}  // namespace fernery::planar
