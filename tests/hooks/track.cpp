// The tracker's kernels on whole arrays.
#include "convert.hpp"
#include "fernery/features/hog.hpp"
#include "tasks/track/kernels.hpp"

namespace fernery::track {
namespace {

using Values = std::vector<float>;

int length(size_t values, int parts) { return static_cast<int>(values / parts); }

CellBlock block_of(const Values& map, const Values& weights, int rows) {
  require(rows > 0 && weights.size() <= map.size(), "the weights do not fit the map");
  return {map.data(), length(map.size(), rows), length(weights.size(), rows) / kCellValues, rows};
}

// The map and the weights both have `rows` rows of cells. The weights are tried at every shift across.
Values correlate_cells(const Values& map, const Values& weights, int rows) {
  const CellBlock block = block_of(map, weights, rows);
  Values sums(block.stride / kCellValues - block.columns + 1);
  FERNERY_DISPATCH(correlate_cells)(block, weights.data(), static_cast<int>(sums.size()), sums.data());
  return sums;
}

Values add_cells(const Values& map, Values weights, int rows, const Values& taper, float step) {
  require(taper.size() * kCellValues == weights.size(), "the taper does not fit the weights");
  FERNERY_DISPATCH(add_cells)(block_of(map, weights, rows), taper.data(), step, weights.data());
  return weights;
}

Values cell_energies(const Values& cells) {
  Values energies(cells.size() / kCellValues);
  FERNERY_DISPATCH(cell_energies)(cells.data(), static_cast<int>(energies.size()), energies.data());
  return energies;
}

Values centre_cells(Values hog) {
  const int count = length(hog.size(), kHogValues);
  hog.push_back(0);  // the kernel reads whole vectors
  Values cells(size_t{kCellValues} * count);
  FERNERY_DISPATCH(centre_cells)(hog.data(), count, cells.data());
  return cells;
}

// Red, green and blue, each a whole number of vectors, as hues and brightness; each fern's codes for those;
// and the mean of a table at the codes.
std::tuple<std::array<Values, 3>, std::vector<int32_t>, Values> colour_ferns(std::array<Values, 3> rows,
                                                                             float gain, float offset,
                                                                             const Values& table) {
  const int count = length(rows[0].size(), 1);
  require(count % (kVectorBytes / 4) == 0 && rows[1].size() == rows[0].size() &&
              rows[2].size() == rows[0].size() && table.size() == size_t{kColourFerns} * kColourCodes,
          "the sizes do not fit");
  FERNERY_DISPATCH(to_hues)(rows[0].data(), rows[1].data(), rows[2].data(), count, gain, offset);
  const ColourRows colours = {rows[0].data(), rows[1].data(), rows[2].data()};
  std::vector<int32_t> codes(size_t{kColourFerns} * count);
  Values means(count);
  FERNERY_DISPATCH(colour_codes)(colours, count, codes.data());
  FERNERY_DISPATCH(colour_posteriors)(colours, count, table.data(), means.data());
  return {rows, codes, means};
}

// The sums and their largest, for ferns of 256 codes.
std::pair<Values, float> sum_votes(const std::vector<uint8_t>& codes, const Values& votes, int count) {
  constexpr int kCodes = 256;
  const int ferns = length(votes.size(), kCodes), stride = ferns > 0 ? length(codes.size(), ferns) : 0;
  require(count > 0 && count <= stride && stride % (kVectorBytes / 4) == 0, "the codes do not fit the count");
  const std::vector<uint16_t> wide(codes.begin(), codes.end());
  Values sums(stride);
  const float largest =
      FERNERY_DISPATCH(sum_votes)(wide.data(), stride, ferns, kCodes, votes.data(), count, sums.data());
  sums.resize(count);
  return {sums, largest};
}

}  // namespace

FERNERY_BIND(track) {
  module.def("correlate_cells", &correlate_cells);
  module.def("add_cells", &add_cells);
  module.def("cell_energies", &cell_energies);
  module.def("centre_cells", &centre_cells);
  module.def("colour_ferns", &colour_ferns);
  module.def("sum_votes", &sum_votes);
}

}  // namespace fernery::track
