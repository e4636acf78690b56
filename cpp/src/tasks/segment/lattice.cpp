#include "tasks/segment/lattice.hpp"

#include <array>

#include "tasks/segment/lattice_kernels.hpp"
#include "tasks/segment/stage.hpp"

namespace fernery::segment {
namespace {

float likeness(float square, float sharpness) {
  const float root = 1 + square * (sharpness / (FilterPyramid::kUnit * FilterPyramid::kUnit));
  return 1 / (root * root);
}

// likeness between each node and the one (dx, dy) on, or 0 where that is outside.
Plane<float> links(const Lattice& lattice, const Guide& guide, int dx, int dy) {
  Plane<float> links(lattice.width(), lattice.height(), 0);
  const int width = lattice.width() - dx;
  for (int y = 0; y + dy < lattice.height(); ++y) {
    float* link = links.row(y);
    for (int plane = 0; plane < guide.planes; ++plane) {
      const CellPlanes& cells = guide.levels[lattice.step_log2];
      const int16_t *here = cells.row(plane, y), *there = cells.row(plane, y + dy) + dx;
      for (int x = 0; x < width; ++x) {
        const auto gap = static_cast<float>(here[x] - there[x]);
        link[x] += gap * gap;
      }
    }
    for (int x = 0; x < width; ++x) link[x] = likeness(link[x], guide.sharpness);
  }
  return links;
}

void smooth_along(Lattice& lattice, const Guide& guide, int dx, int dy, const Execution& execution) {
  const int width = lattice.width(), height = lattice.height();
  const Plane<float> link = links(lattice, guide, dx, dy);
  // sums = values + Σ link × neighbouring values
  const auto blend = [&](const Plane<float>& values) {
    Plane<float> sums = values;
    for (int y = 0; y + dy < height; ++y) {
      const float *weight = link.row(y), *here = values.row(y), *there = values.row(y + dy) + dx;
      float *sum_here = sums.row(y), *sum_there = sums.row(y + dy) + dx;
      for (int x = 0; x < width - dx; ++x) sum_there[x] += weight[x] * here[x];
      for (int x = 0; x < width - dx; ++x) sum_here[x] += weight[x] * there[x];
    }
    return sums;
  };
  const Plane<float> total = blend(Plane<float>(width, height, 1));
  parallel_for(lattice.classes(), execution, [&](size_t c, int) {
    Plane<float>& plane = lattice.posteriors[c];
    plane = blend(plane);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) plane.row(y)[x] /= total.row(y)[x];
    }
  });
}

// The nodes on either side of a pixel along one axis, and the weight of the second.
struct Between {
  std::array<int, 2> node;
  float share;

  float weight(int side) const { return side == 0 ? 1 - share : share; }
};

Between among_nodes(int pixel, int step_log2, int nodes) {
  const int step = 1 << step_log2, from_first = std::max(0, pixel - step / 2), node = from_first >> step_log2;
  return {{std::min(node, nodes - 1), std::min(node + 1, nodes - 1)},
          static_cast<float>(from_first & (step - 1)) / static_cast<float>(step)};
}

Between among_cells(int pixel, int pixels, int cells) {
  const double place = std::clamp((pixel + 0.5) * cells / pixels - 0.5, 0.0, cells - 1.0);
  const int cell = static_cast<int>(place);
  return {{cell, std::min(cell + 1, cells - 1)}, static_cast<float>(place - cell)};
}

}  // namespace

Lattice::Lattice(int image_width, int image_height, int step_log2, int classes) : step_log2(step_log2) {
  require(step_log2 >= 0 && step_log2 <= kMaxStepLog2, "the step must be 1, 2, 4 or 8 pixels");
  const int step = 1 << step_log2;
  for (int c = 0; c < classes; ++c)
    posteriors.emplace_back(ceil_div(image_width, step), ceil_div(image_height, step), 1.F / classes);
}

void Lattice::fuse(const Fusion& fusion, const Placement& placement, const Execution& execution) {
  const ScoreGrid& grid = fusion.grid;
  const ptrdiff_t count = classes(), across = grid.columns;
  require(!grid.scores.empty() && grid.scores.size() == static_cast<size_t>(grid.rows * across * count),
          "each class needs scores");
  const Lattice& earlier = fusion.earlier != nullptr ? *fusion.earlier : *this;
  require(logits.size() == posteriors.size() && earlier.classes() == count && earlier.width() == width() &&
              earlier.height() == height(),
          "the lattices differ in size");
  std::vector<Between> columns(width());
  for (int i = 0; i < width(); ++i)
    columns[i] = among_cells(placement.region.x0 + pixel(i), placement.image_width, grid.columns);

  parallel_for(height(), execution, [&](size_t row, int) {
    const int j = static_cast<int>(row);
    const Between down = among_cells(placement.region.y0 + pixel(j), placement.image_height, grid.rows);
    std::vector<FusedRow> rows(count);
    std::vector<float> line(across);
    Plane<float> scores(width(), classes(), 0);
    for (int c = 0; c < count; ++c) {
      for (ptrdiff_t k = 0; k < across; ++k) {
        const auto score = [&](int end) { return grid.scores[(down.node[end] * across + k) * count + c]; };
        line[k] = score(0) + down.share * (score(1) - score(0));
      }
      if (across == 1) std::fill_n(scores.row(c), width(), line[0]);
      for (size_t i = 0; across > 1 && i < columns.size(); ++i) {
        const auto [left, right] = columns[i].node;
        scores.row(c)[i] = line[left] + columns[i].share * (line[right] - line[left]);
      }
      rows[c] = {posteriors[c].row(j), earlier.posteriors[c].row(j), logits[c].row(j), scores.row(c)};
    }
    FERNERY_DISPATCH(fuse_posteriors)(rows, width(), fusion);
  });
  logits.clear();
}

void Lattice::weigh(Span<const float> weights, const Execution& execution) {
  require(weights.size() == posteriors.size(), "each class needs a weight");
  if (std::adjacent_find(weights.begin(), weights.end(), std::not_equal_to<>()) == weights.end()) return;
  // Some class keeps a share, even where all but one of weight 0 had none.
  constexpr float kLeast = 1e-18F;
  const float largest = std::max(kLeast, *std::max_element(weights.begin(), weights.end()));
  parallel_for(height(), execution, [&](size_t item, int) {
    const int j = static_cast<int>(item), count = width();
    std::vector<float> totals(count, kLeast * kLeast);
    for (int c = 0; c < classes(); ++c) {
      float* row = posteriors[c].row(j);
      const float weight = weights[c] / largest;
      for (int i = 0; i < count; ++i) totals[i] += row[i] = (row[i] + kLeast) * weight;
    }
    for (Plane<float>& plane : posteriors) {
      for (int i = 0; i < count; ++i) plane.row(j)[i] /= totals[i];
    }
  });
}

void Lattice::smooth(int pass, const Guide& guide, const Execution& execution) {
  require(pass >= 0 && pass < kMaxSmoothingPasses, "there is no smoothing pass ", pass);
  smooth_along(*this, guide, 1 << pass, 0, execution);
  smooth_along(*this, guide, 0, 1 << pass, execution);
}

void Lattice::resample(const Lattice& from, const Execution& execution) {
  std::vector<Between> columns(width());
  for (int i = 0; i < width(); ++i) columns[i] = among_nodes(pixel(i), from.step_log2, from.width());
  parallel_for(classes(), execution, [&](size_t c, int) {
    std::vector<float> line(from.width());
    for (int j = 0; j < height(); ++j) {
      const Between down = among_nodes(pixel(j), from.step_log2, from.height());
      const float *above = from.posteriors[c].row(down.node[0]),
                  *below = from.posteriors[c].row(down.node[1]);
      for (size_t i = 0; i < line.size(); ++i) line[i] = above[i] + down.share * (below[i] - above[i]);
      float* row = posteriors[c].row(j);
      for (const auto& [node, share] : columns)
        *row++ = line[node[0]] + share * (line[node[1]] - line[node[0]]);
    }
  });
}

void Lattice::average(const Lattice& other, const Execution& execution) {
  require(other.classes() == classes() && other.width() == width() && other.height() == height(),
          "the lattices differ in size");
  parallel_for(classes(), execution, [&](size_t c, int) {
    for (int y = 0, count = width(); y < height(); ++y) {
      float* mean = posteriors[c].row(y);
      const float* added = other.posteriors[c].row(y);
      for (int x = 0; x < count; ++x) mean[x] = (mean[x] + added[x]) / 2;
    }
  });
}

void Lattice::blend(const Lattice& before, const Lattice& after, Blend how, const Execution& execution) {
  Lattice beside = before;
  beside.average(after, execution);
  require(beside.classes() == classes() && beside.width() == width() && beside.height() == height(),
          "the lattices differ in size");
  if (how.passes > 0) {  // they get this slice's detail in place of their own
    Lattice broad = *this;
    for (int pass = 0; pass < how.passes; ++pass) {
      beside.smooth(pass, {}, execution);
      broad.smooth(pass, {}, execution);
    }
    parallel_for(classes(), execution, [&](size_t c, int) {
      for (int y = 0, count = width(); y < height(); ++y) {
        float* theirs = beside.posteriors[c].row(y);
        const float *own = posteriors[c].row(y), *smoothed = broad.posteriors[c].row(y);
        for (int x = 0; x < count; ++x) {
          const float detail = (own[x] + kPosteriorFloor) / (smoothed[x] + kPosteriorFloor);
          theirs[x] = (theirs[x] + kPosteriorFloor) * detail - kPosteriorFloor;
        }
      }
    });
  }
  logits.assign(classes(), Plane<float>(width(), height(), 0));
  fuse({1 - how.share, 0, how.share, &beside, {1, 1, std::vector<float>(classes(), 0)}}, {{}, 1, 1},
       execution);
}

void Lattice::interpolate(int x, int y, const Guide& guide, float* posterior) const {
  const Between across = among_nodes(x, step_log2, width()), down = among_nodes(y, step_log2, height());
  std::array<float, 4> weights;
  std::array<ptrdiff_t, 4> nodes;
  float total = 0;
  for (int k = 0; k < 4; ++k) {
    const int i = across.node[k % 2], j = down.node[k / 2];
    float square = 0;
    for (int plane = 0; plane < guide.planes; ++plane) {
      const CellPlanes& cells = guide.levels[0];
      const auto gap = static_cast<float>(cells.row(plane, y)[x] - cells.row(plane, pixel(j))[pixel(i)]);
      square += gap * gap;
    }
    total += weights[k] = across.weight(k % 2) * down.weight(k / 2) * likeness(square, guide.sharpness);
    nodes[k] = j * posteriors[0].stride() + i;
  }
  for (float& weight : weights) weight /= total;
  for (size_t c = 0; c < posteriors.size(); ++c) {
    const float* values = posteriors[c].row(0);
    posterior[c] = (weights[0] * values[nodes[0]] + weights[1] * values[nodes[1]]) +
                   (weights[2] * values[nodes[2]] + weights[3] * values[nodes[3]]);
  }
}

Plane<uint8_t> Lattice::likeliest() const {
  const int width = this->width();
  Plane<uint8_t> labels(width, height(), 0);
  std::vector<float> best(width);
  for (int y = 0; y < height(); ++y) {
    std::copy_n(posteriors[0].row(y), width, best.begin());
    uint8_t* label = labels.row(y);
    for (int c = 1; c < classes(); ++c) {
      const float* posterior = posteriors[c].row(y);
      for (int x = 0; x < width; ++x) {
        label[x] = posterior[x] > best[x] ? c : label[x];
        best[x] = std::max(best[x], posterior[x]);
      }
    }
  }
  return labels;
}

void Lattice::label(const IntBox& region, const Guide& guide, uint8_t* labels, ptrdiff_t stride,
                    const Execution& execution) const {
  const Plane<uint8_t> at_nodes = likeliest();
  parallel_for(region.height(), execution, [&](size_t row, int) {
    const int y = region.y0 + static_cast<int>(row);
    uint8_t* out = labels + static_cast<ptrdiff_t>(row) * stride;
    if (step_log2 == 0) {
      std::copy_n(at_nodes.row(y) + region.x0, region.width(), out);
      return;
    }
    const Between down = among_nodes(y, step_log2, height());
    const uint8_t *above = at_nodes.row(down.node[0]), *below = at_nodes.row(down.node[1]);
    std::array<float, kMaxSegmentClasses> posterior;
    for (int x = region.x0; x < region.x1; ++x) {
      const auto [left, right] = among_nodes(x, step_log2, width()).node;
      uint8_t label = above[left];
      // A blend of four posteriors that agree agrees with them, so only the class boundaries cost anything.
      if (label != above[right] || label != below[left] || label != below[right]) {
        interpolate(x, y, guide, posterior.data());
        label = std::max_element(posterior.begin(), posterior.begin() + classes()) - posterior.begin();
      }
      out[x - region.x0] = label;
    }
  });
}

}  // namespace fernery::segment
