#include "tasks/classify/paper/region_search.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "fernery/learn/chi_squared.hpp"
#include "tasks/classify/paper/window_search.hpp"

namespace fernery {
namespace {

constexpr size_t kRounds = 10;
constexpr size_t kGroupSize = kHistogramBlock;
constexpr WindowRange kRange = {4, 4, 10, 10};

using Group = std::vector<size_t>;

std::vector<Group> deal_groups(Span<const int32_t> labels) {
  std::map<int32_t, Group> classes;
  for (size_t i = 0; i < labels.size(); ++i) classes[labels[i]].push_back(i);
  std::vector<Group> groups;
  for (const auto& [label, members] : classes) {
    const size_t first = groups.size(), count = ceil_div(members.size(), kGroupSize);
    groups.resize(first + count);
    for (size_t i = 0; i < members.size(); ++i) groups[first + i % count].push_back(members[i]);
  }
  return groups;
}

std::vector<GridWindow> search_group(const PaperDescriber& describer,
                                     const std::vector<const DescribedImage*>& images, size_t neighbours,
                                     float beta) {
  const size_t count = images.size(), length = describer.length();
  std::vector<GridWindow> regions(count);
  Buffer<uint8_t> descriptors(count * length);
  const auto pool_region = [&](size_t i) {
    const Box box = regions[i].box(*images[i]);
    PaperDescriber::Windows(describer, *images[i]).pool({&box, 1}, &descriptors[i * length]);
  };
  for (size_t i = 0; i < count; ++i) pool_region(i);
  HistogramSet<uint8_t> others(descriptors, describer.weights());
  neighbours = std::min(neighbours, count - 1);

  std::vector<float> distances(count);
  for (size_t visit = 0, settled = 0; visit < kRounds * count && settled < count; ++visit, ++settled) {
    const size_t self = visit % count;
    const auto summed_kernel = [&](Span<const uint8_t> windows, Span<float> scores) {
      for (size_t k = 0; k < scores.size(); ++k) {
        float* row = distances.data();
        others.distances(windows.subspan(k * length, length), row);
        row[self] = std::numeric_limits<float>::infinity();
        std::partial_sort(row, row + neighbours, row + count);
        scores[k] = 0;
        for (size_t i = 0; i < neighbours; ++i) scores[k] += std::exp(-row[i] / beta);
      }
    };
    const GridWindow best =
        search_windows(describer, *images[self], kRange, regions[self], summed_kernel)[0].window;
    if (best.key() == regions[self].key()) continue;
    regions[self] = best;
    pool_region(self);
    others.replace(self, &descriptors[self * length]);
    settled = 0;
  }
  return regions;
}

}  // namespace

std::vector<Box> find_regions(const PaperDescriber& describer, Span<const DescribedImage* const> images,
                              Span<const int32_t> labels, int neighbours, float beta,
                              const Execution& execution) {
  require(labels.size() == images.size(), "there are ", images.size(), " images but ", labels.size(),
          " labels");
  require(neighbours >= 1 && beta > 0, "the region search needs a neighbour and a positive beta");
  const std::vector<Group> groups = deal_groups(labels);
  std::vector<Box> boxes(images.size());
  const auto run_group = [&](size_t number, int) {
    const Group& group = groups[number];
    std::vector<const DescribedImage*> members;
    for (const size_t i : group) members.push_back(images[i]);
    const std::vector<GridWindow> regions = search_group(describer, members, neighbours, beta);
    for (size_t k = 0; k < group.size(); ++k) boxes[group[k]] = regions[k].box(*members[k]);
  };
  parallel_for(groups.size(), execution, run_group, "finding regions");
  return boxes;
}

}  // namespace fernery
