#include "fernery/features/local_descriptors.hpp"

#include <cmath>

#include "core/pixel_kernels.hpp"
#include "features/local_kernels.hpp"
#include "features/steering.hpp"
#include "fernery/core/resample.hpp"
#include "fernery/features/dense_sift.hpp"

namespace fernery {
namespace {

constexpr int kMomentBands = kCellValues / 2;
constexpr int kMaxPixels = 1 << 20, kMaxCues = 32, kMaxGrids = 16;
constexpr double kMaxDescriptors = 5e5;  // of all cues together
// Longer images are squeezed to this, so that descriptors fit across them.
constexpr double kMaxAspect = 16;
// For any angle, images up to this aspect get one long side, and longer ones one area.
constexpr double kLongSideAspect = 2;

// The outer cells of a descriptor count a little less.
const float* cell_weights() {
  static const auto weights = [] {
    constexpr std::array<float, kCellsAcross> kAlong = {0.85F, 1, 1, 0.85F};
    std::array<float, kLocalLength> all = {};
    for (int i = 0; i < kLocalLength; ++i)
      all[i] = kAlong[i / kCellValues % kCellsAcross] * kAlong[i / kCellValues / kCellsAcross];
    return all;
  }();
  return weights.data();
}

// The channels' mean, then half of each group of channels' difference from it.
Planes mean_and_differences(const Planes& channels, int groups) {
  Planes bands(groups + 1, Plane<float>(channels[0].width(), channels[0].height(), 0));
  bands[0] = to_grey(channels);
  const size_t values = bands[0].stride() * bands[0].height();
  for (int group = 0; group < groups; ++group) {
    const size_t first = channels.size() * group / groups, end = channels.size() * (group + 1) / groups;
    float* band = bands[group + 1].row(0);
    for (size_t c = first; c < end; ++c)
      FERNERY_DISPATCH(add_scaled)(channels[c].row(0), 0.5F / (end - first), values, band);
    FERNERY_DISPATCH(add_scaled)(bands[0].row(0), -0.5F, values, band);
  }
  return bands;
}

// For each pixel, the bands' values and then their squares. Brightness is centred, so that less is lost in
// subtracting the squared mean.
Buffer<float> values_and_squares(Span<const Plane<float>> bands, bool starts_with_brightness) {
  const int width = bands[0].width(), height = bands[0].height();
  Buffer<float> powers(static_cast<size_t>(width) * height * 2 * bands.size());
  for (size_t band = 0; band < bands.size(); ++band) {
    const float middle = band == 0 && starts_with_brightness ? 128 : 0;
    float* at = &powers[band];
    for (int y = 0; y < height; ++y) {
      const float* row = bands[band].row(y);
      for (int x = 0; x < width; ++x, at += 2 * bands.size()) {
        at[0] = row[x] - middle;
        at[bands.size()] = at[0] * at[0];
      }
    }
  }
  return powers;
}

CellGrid moment_cells(const ImageView& powers, bool starts_with_brightness, DenseGrid grid, bool to_borders) {
  // Gains that fill a small byte. Brightness gets less, as it varies far more than colour and says less.
  constexpr float kBrightnessMean = 0.3F, kColourMean = 0.7F, kBrightnessSpread = 3.8F, kColourSpread = 12.8F;
  constexpr float kSpreadOffset = 30, kRoundingVariance = 0.02F;
  CellGrid cells(grid, powers.width, powers.height, to_borders);
  if (cells.rows == 0) return cells;
  const float spacing = grid.spacing(), start = 0.5F - spacing / 2;
  const Planes means =
      resample(powers, {start, start, start + cells.columns * spacing, start + cells.rows * spacing},
               cells.columns, cells.rows);
  std::fill(cells.values.begin(), cells.values.end(), 0.F);
  const int bands = powers.channels / 2;
  Buffer<float> spreads(cells.columns);
  for (int band = 0; band < bands; ++band) {
    const bool brightness = band == 0 && starts_with_brightness;
    for (int y = 0; y < cells.rows; ++y) {
      const float *mean = means[band].row(y), *square = means[bands + band].row(y);
      for (int x = 0; x < cells.columns; ++x) {
        spreads[x] = std::sqrt(std::sqrt(std::max(0.F, square[x] - mean[x] * mean[x] - kRoundingVariance)));
      }
      float* cell = cells.row(y) + band;
      for (int x = 0; x < cells.columns; ++x, cell += kCellValues) {
        cell[0] = mean[x] * (brightness ? kBrightnessMean : kColourMean);
        cell[kMomentBands] = spreads[x] * (brightness ? kBrightnessSpread : kColourSpread) - kSpreadOffset;
      }
    }
  }
  return cells;
}

// Makes room for a grid's descriptors, notes their centres, and returns where their bytes go.
template <class CentreX, class CentreY>
uint8_t* append_grid(int across, int down, const CentreX& centre_x, const CentreY& centre_y,
                     LocalDescriptors& found) {
  const size_t before = found.size(), after = before + static_cast<size_t>(across) * down;
  found.bytes.resize(after * kLocalLength);
  found.x.resize(after);
  found.y.resize(after);
  for (int y = 0; y < down; ++y) {
    const size_t row = before + static_cast<size_t>(y) * across;
    for (int x = 0; x < across; ++x) found.x[row + x] = centre_x(x);
    std::fill_n(&found.y[row], across, centre_y(y));
  }
  return found.bytes.data() + before * kLocalLength;
}

}  // namespace

LocalDescriber::LocalDescriber(const Archive& archive)
    : pixels_(archive.scalar<int32_t>("pixels", 1024, kMaxPixels)),
      channels_(archive.scalar<int32_t>("channels", 2, kMaxImageChannels)),
      any_angle_(archive.contains("any_angle") && archive.scalar<uint8_t>("any_angle", 0, 1) == 1) {
  double descriptors = 0;
  for (int i = 0, count = archive.scalar<int32_t>("cues", 1, kMaxCues); i < count; ++i) {
    const Archive stored = archive.section("cue" + std::to_string(i));
    Cue cue = {
        stored.scalar<int32_t>("moments", 0, 1) == 1, stored.scalar<int32_t>("band", 0, band_count() - 1),
        stored.scalar<float>("scale", 0.125F, 1),     {},
        stored.scalar<float>("blur", 0, 1),           stored.scalar<float>("opposite", 0, 1),
        stored.scalar<float>("floor", 1e-3F, 1e6F),   stored.scalar<float>("gain", 1, 1e4F)};
    const Span<const int32_t> grids = stored.get_within<int32_t>("grids", {Archive::kAny, 2}, 1, 64);
    require_intact(grids.size() / 2 <= kMaxGrids, "a cue has too many grids");
    for (size_t g = 0; g < grids.size(); g += 2) {
      const DenseGrid grid = cue.grids.emplace_back(DenseGrid{grids[g], grids[g + 1]});
      require_intact(!cue.moments || grid.step % grid.bin_size == 0,
                     "a cue's step is not a whole number of cells");
      descriptors += pixels_ * std::pow(cue.scale / grid.step, 2);
    }
    cues_.push_back(std::move(cue));
  }
  require_intact(descriptors <= kMaxDescriptors, "its grids are too dense");
}

int LocalDescriber::band_count() const { return channels_ == 3 ? 3 : std::min(channels_ + 1, kMaxBands); }

Planes LocalDescriber::bands(const ImageView& image, Scaling scaling) const {
  image.check();
  require(image.channels == channels_ || (channels_ == 3 && image.channels == 1), "the image has ",
          image.channels, image.channels == 1 ? " channel" : " channels", ", but the model takes ",
          channels_ == 3 ? "grey or RGB images" : std::to_string(channels_));
  const double aspect =
      std::clamp(static_cast<double>(image.width) / image.height, 1 / kMaxAspect, kMaxAspect);
  const double area = pixels_ / (any_angle_ ? std::min(std::max(aspect, 1 / aspect), kLongSideAspect) : 1);
  const int width = static_cast<int>(std::lround(std::sqrt(area * aspect)));
  const int height = static_cast<int>(std::lround(std::sqrt(area / aspect)));
  Planes planes = resample(image, image.bounds(), width, height, scaling);
  if (channels_ != 3) return mean_and_differences(planes, band_count() - 1);
  if (image.channels == 3) FERNERY_DISPATCH(to_opponent)(planes);
  while (planes.size() < 3) planes.emplace_back(width, height, 0);
  return planes;
}

LocalDescriptors LocalDescriber::describe(const Planes& bands, size_t cue_number) const {
  const Cue& cue = cues_.at(cue_number);
  Span<const Plane<float>> planes(&bands.at(cue.band),
                                  cue.moments ? std::min<size_t>(kMomentBands, bands.size() - cue.band) : 1);
  const int width = std::max(1, static_cast<int>(std::lround(bands[0].width() * cue.scale)));
  const int height = std::max(1, static_cast<int>(std::lround(bands[0].height() * cue.scale)));
  Planes shrunk;
  if (cue.scale < 1) {
    for (const Plane<float>& plane : planes)
      shrunk.push_back(std::move(resample(plane.view(), plane.view().bounds(), width, height)[0]));
    planes = shrunk;
  }

  LocalDescriptors found;
  size_t total = 0;
  for (const DenseGrid& grid : cue.grids)
    total += static_cast<size_t>(grid.count(width)) * grid.count(height);
  found.bytes.reserve(total * kLocalLength);
  const Buffer<float> powers = cue.moments ? values_and_squares(planes, cue.band == 0) : Buffer<float>();
  const auto cells_of = [&](DenseGrid grid) {
    if (cue.moments) {
      return moment_cells({powers.data(), width, height, 2 * static_cast<int>(planes.size())}, cue.band == 0,
                          grid, any_angle_);
    }
    // Cells that will be interpolated are taken at least twice in each bin.
    if (any_angle_) grid.step = std::gcd(grid.step, (grid.bin_size + 1) / 2);
    const float sigma = cue.blur * grid.bin_size;
    return sigma > 0.1F ? orientation_cells(smooth(planes[0], sigma), grid, any_angle_)
                        : orientation_cells(planes[0], grid, any_angle_);
  };
  const auto assemble = [&](CellGrid& cells, uint8_t* bytes) {
    if (cue.moments) return FERNERY_DISPATCH(assemble_signed)(cells, cell_weights(), bytes);
    FERNERY_DISPATCH(root_cells)(cells, cue.opposite);
    FERNERY_DISPATCH(assemble_normalised)(cells, cell_weights(), cue.floor, cue.gain, bytes);
  };
  for (const DenseGrid& grid : cue.grids) {
    CellGrid cells = cells_of(grid);
    if (!any_angle_) {
      assemble(cells, append_grid(
                          cells.across, cells.down, [&](int x) { return (grid.centre(x) + 0.5F) / width; },
                          [&](int y) { return (grid.centre(y) + 0.5F) / height; }, found));
      continue;
    }
    SteeredCells steered(cells, grid.step, !cue.moments);
    const size_t first = found.size(), across = steered.across();
    uint8_t* bytes = append_grid(
        steered.across(), steered.down(), [&](int x) { return (steered.centre_x(x) + 0.5F) / width; },
        [&](int y) { return (steered.centre_y(y) + 0.5F) / height; }, found);
    found.frames.resize(found.size());
    for (int y = 0; y < steered.down(); ++y)
      assemble(steered.row(y, &found.frames[first + y * across]), bytes + y * across * kLocalLength);
  }
  return found;
}

}  // namespace fernery
