#include "tasks/objects/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "fernery/core/error.hpp"
#include "tasks/objects/moments.hpp"

namespace fernery::objects {
namespace {

constexpr float kFloor = 5;  // added to a height or a shade before dividing by it

// The faces between two regions. Sums are weighted by the faces' areas.
struct Seam {
  float area = 0, heights = 0, shades = 0, contrasts = 0;
  float pass = 0;  // the greatest height

  void add(const Seam& other) {
    area += other.area, heights += other.heights, shades += other.shades, contrasts += other.contrasts;
    pass = std::max(pass, other.pass);
  }
  float mean(float sum) const { return area > 0 ? sum / area : 0; }
};

struct Link {
  int32_t region;
  Seam seam;
};

// Of the seam that a union closed, and zeros for a hill.
struct Join {
  float rise = 0, height = 0, length = 0, balance = 0, shade = 0, fullness_gained = 0;
  float greatest_rise = 0;  // of this join and of those before it
};

struct Shape {
  float fullness;  // of the ellipsoid of the same moments, up to a constant factor
  float elongation, thickness;
};

struct Region {
  Moments moments;
  double insides = 0, heights = 0, height_squares = 0, shades = 0, shade_squares = 0;
  float summit = 0, surest = 0, at_edge = 0;
  Seam with_background;
  Join join;
  std::vector<Link> links;
  int32_t candidate = -1;  // that it stands for now, if any

  float mean(double sum) const { return static_cast<float>(sum / moments.count()); }
  float spread(double sum, double squares) const {
    return std::sqrt(std::max(0.F, mean(squares) - mean(sum) * mean(sum)));
  }
  std::vector<Link>::iterator find(int32_t region) {
    return std::find_if(links.begin(), links.end(), [&](const Link& link) { return link.region == region; });
  }
  Seam& seam_with(int32_t region) {
    const auto link = find(region);
    return link != links.end() ? link->seam : links.emplace_back(Link{region, {}}).seam;
  }
  Shape shape(const Voxels& voxels) const {
    const std::array<double, 3> variances = moments.variances(voxels);
    const double own = voxels.spacing[0] * voxels.spacing[0] / 12;  // of a voxel
    const double thinnest = variances[voxels.dimensions() - 1] + own;
    double product = 1;
    for (int axis = 0; axis < voxels.dimensions(); ++axis) product *= variances[axis] + own;
    return {static_cast<float>(moments.count() * voxels.unit() / std::sqrt(product)),
            static_cast<float>((variances[0] + own) / thinnest), static_cast<float>(thinnest)};
  }
  // The length, or the area, of a side of a square or cube of its size.
  float side(const Voxels& voxels) const {
    return static_cast<float>(std::pow(moments.count() * voxels.unit(), 1 - 1.0 / voxels.dimensions()));
  }
};

std::vector<Region> survey(const Relief* relief, const int32_t* hills, int32_t count, const Voxels& voxels,
                           const Execution& execution) {
  std::vector<Region> regions(count);
  std::array<float, kFaces> areas;
  for (int face = 0; face < kFaces; ++face) areas[face] = static_cast<float>(voxels.face_area(face));
  voxels.in_order(execution, [&](ptrdiff_t i, const Place& at) {
    if (hills[i] == 0) return;
    Region& region = regions[hills[i] - 1];
    const float height = relief[i].height, inside = relief[i].inside, shade = relief[i].shade;
    region.moments.add(at);
    region.insides += inside, region.heights += height, region.height_squares += height * height;
    region.shades += shade, region.shade_squares += shade * shade;
    region.summit = std::max(region.summit, height), region.surest = std::max(region.surest, inside);
    for (int face = 0; face < voxels.faces(); ++face) {
      const float area = areas[face];
      if (!voxels.has_neighbour(at, face)) {
        region.at_edge += area;
      } else if (const ptrdiff_t next = i + voxels.offsets[face]; hills[next] != hills[i]) {
        const float level = (height + static_cast<float>(relief[next].height)) / 2,
                    other = relief[next].shade;
        Seam& seam = hills[next] == 0 ? region.with_background : region.seam_with(hills[next] - 1);
        seam.add({area, area * level, area * (shade + other) / 2, area * std::abs(shade - other), level});
      }
    }
  });
  return regions;
}

// Places among the traits below.
constexpr int kVoxels = 0, kFullness = 1, kThickness = 3, kRoughness = 4, kRadius = 5, kInside = 8,
              kShade = 17;

Candidates::OwnTraits describe(const Region& region, const Voxels& voxels) {
  Seam shared;
  for (const Link& link : region.links) shared.add(link.seam);
  const Seam& open = region.with_background;
  const Join& join = region.join;
  const Shape shape = region.shape(voxels);
  const float boundary = open.area + shared.area + region.at_edge;
  const float shade = region.mean(region.shades), per_shade = 1 / (shade + kFloor);
  return {static_cast<float>(region.moments.count()),
          shape.fullness,
          shape.elongation,
          shape.thickness,
          boundary / region.side(voxels),
          static_cast<float>(region.moments.count() * voxels.unit()) / boundary,
          region.at_edge / boundary,
          shared.area / boundary,
          region.mean(region.insides),
          region.surest,
          region.mean(region.heights),
          region.spread(region.heights, region.height_squares),
          region.summit,
          shared.pass,
          region.summit - shared.pass,
          shared.mean(shared.heights),
          open.mean(open.heights),
          shade,
          region.spread(region.shades, region.shade_squares) * per_shade,
          shared.mean(shared.shades) * per_shade,
          shared.mean(shared.contrasts) * per_shade,
          open.mean(open.shades) * per_shade,
          open.mean(open.contrasts) * per_shade,
          open.mean(open.contrasts),
          join.rise,
          join.height,
          join.length,
          join.balance,
          join.shade,
          join.fullness_gained,
          join.greatest_rise};
}

// Region b becomes part of region a.
void unite(std::vector<Region>& regions, int32_t a, int32_t b, const Voxels& voxels) {
  Region &kept = regions[a], gone = std::exchange(regions[b], {});
  const Seam seam = kept.seam_with(b);
  const Region& smaller = kept.moments.count() < gone.moments.count() ? kept : gone;
  const float rise = std::min(kept.summit, gone.summit) - seam.pass;
  kept.join = {rise,
               seam.mean(seam.heights),
               seam.area / smaller.side(voxels),
               static_cast<float>(smaller.moments.count() / (kept.moments.count() + gone.moments.count())),
               seam.mean(seam.shades) / (std::min(kept.mean(kept.shades), gone.mean(gone.shades)) + kFloor),
               -std::min(kept.shape(voxels).fullness, gone.shape(voxels).fullness),
               std::max({rise, kept.join.greatest_rise, gone.join.greatest_rise})};
  kept.moments.add(gone.moments);
  kept.join.fullness_gained += kept.shape(voxels).fullness;
  kept.insides += gone.insides, kept.heights += gone.heights, kept.height_squares += gone.height_squares;
  kept.shades += gone.shades, kept.shade_squares += gone.shade_squares;
  kept.summit = std::max(kept.summit, gone.summit), kept.surest = std::max(kept.surest, gone.surest);
  kept.at_edge += gone.at_edge;
  kept.with_background.add(gone.with_background);
  for (const Link& link : gone.links) {
    Region& neighbour = regions[link.region];
    neighbour.links.erase(neighbour.find(b));
    if (link.region == a) continue;
    kept.seam_with(link.region).add(link.seam);
    neighbour.seam_with(a).add(link.seam);
  }
}

// High where the pass is nearly as high as the lower summit, and the whole seam is high.
float affinity(const Region& a, const Region& b, const Seam& seam) {
  return (seam.pass + kFloor) / (std::min(a.summit, b.summit) + kFloor) + seam.mean(seam.heights) / UINT8_MAX;
}

}  // namespace

Candidates::Candidates(const Relief* relief, const int32_t* hills, int32_t count, const Voxels& voxels,
                       int64_t largest, const Execution& execution)
    : dimensions_(voxels.dimensions()) {
  std::vector<Region> regions = survey(relief, hills, count, voxels, execution);
  std::vector<int32_t> homes;  // each candidate's place among the regions
  std::priority_queue<std::tuple<float, int32_t, int32_t>> offers;  // to join two candidates
  const auto add_candidate = [&](int32_t home) {
    Region& region = regions[home];
    region.candidate = static_cast<int32_t>(parents_.size());
    parents_.push_back(-1), homes.push_back(home);
    own_.push_back(describe(region, voxels));
    const auto middle = [&](int axis) { return static_cast<int>(region.moments.mean(axis)); };
    centres_.push_back({middle(0), middle(1), middle(2)});
    for (const Link& link : region.links) {
      const Region& other = regions[link.region];
      if (other.candidate >= 0 &&
          region.moments.count() + other.moments.count() <= static_cast<double>(largest))
        offers.emplace(affinity(region, other, link.seam), other.candidate, region.candidate);
    }
  };
  parallel_for(1, execution, [&](size_t, int) {
    for (int32_t hill = 0; hill < count; ++hill) add_candidate(hill);
    while (!offers.empty()) {
      const auto [_, a, b] = offers.top();
      offers.pop();
      if (parents_[a] >= 0 || parents_[b] >= 0) continue;
      if (parents_.size() % 1024 == 0) checkpoint();
      parents_[a] = parents_[b] = static_cast<int32_t>(parents_.size());
      unite(regions, homes[a], homes[b], voxels);
      add_candidate(homes[a]);
    }
  });
  survey_clumps();
}

// The usual radius and shade are geometric means over the clumps' voxels.
void Candidates::survey_clumps() {
  clumps_.resize(size());
  double total = 1e-9, radii = 0, shades = 0;
  for (auto k = static_cast<int32_t>(size()) - 1; k >= 0; --k) {
    clumps_[k] = parents_[k] < 0 ? k : clumps_[parents_[k]];
    if (parents_[k] >= 0) continue;
    const OwnTraits& clump = own_[k];
    const double weight = clump[kVoxels] * clump[kInside];
    total += weight;
    radii += weight * std::log(clump[kRadius]), shades += weight * std::log(clump[kShade] + kFloor);
  }
  usual_radius_ = static_cast<float>(std::exp(radii / total));
  usual_shade_ = static_cast<float>(std::exp(shades / total));
}

std::vector<float> Candidates::traits(size_t first, size_t count) const {
  std::vector<float> table;
  table.reserve(count * kTraits);
  for (size_t k = first; k < first + count; ++k) {
    const OwnTraits &own = own_[k], &parent = parents_[k] < 0 ? own : own_[parents_[k]],
                    &clump = own_[clumps_[k]];
    // A volume may come in slabs, so there no clump has a say in another.
    const float radius = dimensions_ == 3 ? clump[kRadius] : usual_radius_;
    const float shade = dimensions_ == 3 ? clump[kShade] + kFloor : usual_shade_;
    const std::array<float, kTraits - kOwnTraits> compared = {
        own[kVoxels] / parent[kVoxels],
        parent[kFullness],
        parent[kFullness] - own[kFullness],
        parent[kRoughness] - own[kRoughness],
        own[kVoxels] / clump[kVoxels],
        clump[kFullness],
        clump[kRoughness],
        std::pow(own[kVoxels], 1 / static_cast<float>(dimensions_)) / radius,
        std::sqrt(own[kThickness]) / radius,
        (own[kShade] + kFloor) / shade};
    table.insert(table.end(), own.begin(), own.end());
    table.insert(table.end(), compared.begin(), compared.end());
  }
  return table;
}

std::vector<int32_t> choose_candidates(Span<const int32_t> parents, Span<const float> gains) {
  require(parents.size() == gains.size(), "each candidate needs a gain");
  const auto count = static_cast<int32_t>(parents.size());
  std::vector<float> within(count, 0);  // the best total of a candidate's parts
  for (int32_t k = 0; k < count; ++k) {
    if (parents[k] < 0) continue;
    require(parents[k] > k && parents[k] < count, "a parent must come after its parts");
    within[parents[k]] += std::max(within[k], gains[k]);
  }
  std::vector<int32_t> chosen(count, -1);
  for (int32_t k = count - 1; k >= 0; --k) {
    if (parents[k] >= 0) chosen[k] = chosen[parents[k]];
    if (chosen[k] < 0 && gains[k] > within[k]) chosen[k] = k;
  }
  return chosen;
}

}  // namespace fernery::objects
