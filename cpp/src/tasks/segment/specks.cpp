#include "tasks/segment/specks.hpp"

namespace fernery::segment {
namespace {

constexpr float kDoubted = 0.8F;  // of the next class's posterior

// Nodes of one class along a row. The first run of a region gathers the others' bounds and nodes.
struct Run {
  int y, x0, x1;
  size_t parent;
  IntBox bounds;
  int64_t nodes;
};

size_t root_of(std::vector<Run>& runs, size_t run) {
  while (runs[run].parent != run) run = runs[run].parent = runs[runs[run].parent].parent;
  return run;
}

void join(std::vector<Run>& runs, size_t one, size_t other) {
  const size_t a = root_of(runs, one), b = root_of(runs, other);
  if (a == b) return;
  Run &first = runs[std::min(a, b)], &second = runs[std::max(a, b)];
  second.parent = first.parent;
  first.nodes += second.nodes;
  first.bounds = {std::min(first.bounds.x0, second.bounds.x0), first.bounds.y0,
                  std::max(first.bounds.x1, second.bounds.x1), std::max(first.bounds.y1, second.bounds.y1)};
}

// Calls visit(run, its region's area in pixels) for each run of each speck.
void for_speck_runs(const Plane<uint8_t>& labels, int step_log2,
                    const std::function<void(const Run&, int32_t)>& visit) {
  std::vector<Run> runs;
  size_t above = 0;
  for (int y = 0; y < labels.height(); ++y) {
    const uint8_t* row = labels.row(y);
    const size_t own = runs.size();
    for (int x0 = 0, x1 = 0; x0 < labels.width(); x0 = x1) {
      while (x1 < labels.width() && row[x1] == row[x0]) ++x1;
      runs.push_back({y, x0, x1, runs.size(), {x0, y, x1, y + 1}, x1 - x0});
      while (above < own && runs[above].x1 < x0) ++above;
      for (size_t other = above; other < own && runs[other].x0 <= x1; ++other) {
        if (labels.at(runs[other].x0, y - 1) == row[x0]) join(runs, other, runs.size() - 1);
      }
    }
    above = own;
  }
  for (size_t run = 0; run < runs.size(); ++run) {
    const Run& region = runs[root_of(runs, run)];
    if (std::max(region.bounds.width(), region.bounds.height()) << step_log2 <= kLongestSpeck)
      visit(runs[run], static_cast<int32_t>(region.nodes << 2 * step_log2));
  }
}

}  // namespace

Plane<int32_t> speck_areas(const Plane<uint8_t>& labels, int step_log2) {
  Plane<int32_t> areas(labels.width(), labels.height(), kNoSpeck);
  for_speck_runs(labels, step_log2, [&](const Run& run, int32_t area) {
    std::fill(areas.row(run.y) + run.x0, areas.row(run.y) + run.x1, area);
  });
  return areas;
}

void doubt_specks(Lattice& lattice, Span<const int32_t> smallest) {
  const Plane<uint8_t> labels = lattice.likeliest();
  for_speck_runs(labels, lattice.step_log2, [&](const Run& run, int32_t area) {
    const int label = labels.at(run.x0, run.y);
    for (int x = run.x0; area < smallest[label] && x < run.x1; ++x) {
      float& own = lattice.posteriors[label].at(x, run.y) = 0;
      float next = 0, total = 0;
      for (const Plane<float>& plane : lattice.posteriors) {
        next = std::max(next, plane.at(x, run.y));
        total += plane.at(x, run.y);
      }
      total += own = kDoubted * next;
      for (Plane<float>& plane : lattice.posteriors) plane.at(x, run.y) /= total;
    }
  });
}

}  // namespace fernery::segment
