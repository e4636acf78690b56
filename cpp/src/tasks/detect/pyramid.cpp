#include "tasks/detect/pyramid.hpp"

#include <cmath>

#include "fernery/core/resample.hpp"
#include "fernery/core/threads.hpp"
#include "fernery/features/channels.hpp"
#include "fernery/features/hog.hpp"
#include "tasks/detect/draft.hpp"

namespace fernery::detection {
namespace {

constexpr int kMaxColours = 32;
constexpr int kTileRows = 192;
constexpr double kFar = 1e8;  // past any image's edge

// Kept from image to image, since fresh pages would cost a fifth of a frame's time. Tiles bound its size.
struct Scratch {
  AggregateChannels channels;
  CellMap grid;
  Buffer<uint8_t> turned;  // a turned view's pixels, from which the channels then come
  Lattice pixels;          // where the channels' image lies in the view
};

Scratch& scratch() {
  thread_local Scratch kept;
  return kept;
}

Box bounds(const Lattice& lattice, int columns, int rows, double margin) {
  return {static_cast<float>(lattice.x0 - margin), static_cast<float>(lattice.y0 - margin),
          static_cast<float>(lattice.x0 + columns * lattice.cell_width + margin),
          static_cast<float>(lattice.y0 + rows * lattice.cell_height + margin)};
}

Box hull(const Box& a, const Box& b) {
  if (a.empty()) return b;
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

// The positions of a window's first cell along one axis. An object may stick out of the image by a little.
std::pair<int, int> positions(double image_cells, int window_cells, double object_cells, double overhang) {
  const double margin = (window_cells - object_cells) / 2, slack = std::max(1.0, object_cells * overhang);
  return {static_cast<int>(std::ceil(-margin - slack)),
          static_cast<int>(std::floor(image_cells + slack - margin - object_cells)) + 1};
}

// A region of a turned view. It lasts until the thread's next call.
ImageView turned_pixels(const Source& source, const Box& region, int width, int height) {
  Buffer<uint8_t>& bytes = scratch().turned;
  bytes.resize(size_t{1} * width * height * source.image.channels);
  resample_turned(source.image, source.scaling, source.turn, region, width, height, bytes.data());
  return {bytes.data(), width, height, source.image.channels};
}

// HOG's cells depend on their neighbours, so one more is computed on every side.
void fill_with_hog(const Source& source, const Lattice& lattice, int cell, CellMap& grid) {
  const Lattice outer = {lattice.x0 - lattice.cell_width, lattice.y0 - lattice.cell_height,
                         lattice.cell_width, lattice.cell_height};
  const int columns = grid.columns() + 2, rows = grid.rows() + 2;
  const Box region = bounds(outer, columns, rows, 0);
  const Planes pixels = source.turn.angle == 0
                            ? resample(source.image, region, columns * cell, rows * cell, source.scaling)
                            : to_planes(turned_pixels(source, region, columns * cell, rows * cell));
  const Hog cells = hog(pixels, cell);
  Buffer<uint8_t> line(static_cast<size_t>(grid.columns()) * kHogValues);
  for (int y = 0; y < grid.rows(); ++y) {
    const float* values = cells.cell(1, y + 1);
    uint8_t *bytes = line.data(), *row = grid.at(0, 0, y);
    for (size_t i = 0, count = line.size(); i < count; ++i)
      bytes[i] = static_cast<uint8_t>(std::min<float>(CellMap::kTop, values[i] * kHogCellScale + 0.5F));
    for (int x = 0, count = grid.columns(); x < count; ++x) {
      for (int k = 0; k < kHogValues; ++k) row[k * CellMap::kPitch + x] = *bytes++;
    }
  }
}

}  // namespace

Source Source::turned(float angle) const {
  const Box all = fernery::hull(Turn::about({}, -angle).corners(image.bounds()));
  Turn view = Turn::about({}, angle);
  const auto [x0, y0] = view(all.x0, all.y0);
  view.x0 = x0;
  view.y0 = y0;
  return {image, scaling, view, all.width(), all.height()};
}

ScanWindow::ScanWindow(const Archive& shape)
    : columns(shape.scalar<int32_t>("columns", 2, kMaxWindowCells)),
      rows(shape.scalar<int32_t>("rows", 2, kMaxWindowCells)),
      object_width(shape.scalar<float>("object_width", 0.5F, columns)),
      object_height(shape.scalar<float>("object_height", 0.5F, rows)),
      first_level(shape.scalar<int32_t>("first_level", -32, 256)),
      overhang(shape.contains("overhang") ? shape.scalar<float>("overhang", 0, 0.5F) : 0.125F) {}

Box ScanWindow::object(const Lattice& lattice, int x, int y) const {
  return Box::around(lattice.x0 + (x + columns / 2.0) * lattice.cell_width,
                     lattice.y0 + (y + rows / 2.0) * lattice.cell_height, object_width * lattice.cell_width,
                     object_height * lattice.cell_height);
}

Lattice ScanWindow::lattice(const Box& object) const {
  const double width = object.width() / object_width, height = object.height() / object_height;
  return {object.centre_x() - columns * width / 2, object.centre_y() - rows * height / 2, width, height};
}

Pyramid::Pyramid(const Archive& archive)
    : range_(PixelRange::read(archive, "range")),
      hog_(archive.text("method") == "structure"),
      colours_(archive.scalar<int32_t>("colours", 1, kMaxColours)),
      cell_(archive.scalar<int32_t>("cell", 2, 8)),
      levels_per_octave_(archive.scalar<int32_t>("levels_per_octave", 1, 16)),
      levels_per_base_(archive.scalar<int32_t>("levels_per_base", 1, hog_ ? 1 : levels_per_octave_)),
      means_(archive.scalar<int32_t>("means", 0, hog_ ? 0 : 3)) {}

int Pyramid::base_planes() const { return hog_ ? kHogValues : AggregateChannels::count(colours_); }

double Pyramid::cell_size(double level) const { return cell_ * std::exp2(level / levels_per_octave_); }

void Pyramid::check(const ScanWindow& window) const {
  require_intact(window.first_level >= -2 * levels_per_octave_, "it would enlarge images over 4 times");
}

Source Pyramid::open(const ImageView& image) const {
  Source source = open_part(image);
  source.scaling = range_.scaling(image);
  return source;
}

Source Pyramid::open_part(const ImageView& image) const {
  image.check();
  const auto grey_or_rgb = [](int channels) { return channels == 1 || channels == 3; };
  require(image.channels == colours_ || (grey_or_rgb(image.channels) && grey_or_rgb(colours_)),
          "the image has ", image.channels, " channels, but the detector was trained on ", colours_);
  Source source = {image, range_.scaling(image.type), {}, 1.0 * image.width, 1.0 * image.height};
  if (image.channels < colours_) {
    source.image.channels = colours_;
    source.image.channel_stride = 0;
  }
  return source;
}

IntBox Pyramid::corners(const Source& view, const ScanWindow& window, int level) const {
  const double smallest = cell_size(window.first_level), size = cell_size(level);
  if (level < window.first_level || view.width < window.object_width * smallest ||
      view.height < window.object_height * smallest || size > std::max(view.width, view.height))
    return {};
  const auto [x0, x1] = positions(view.width / size, window.columns, window.object_width, window.overhang);
  const auto [y0, y1] = positions(view.height / size, window.rows, window.object_height, window.overhang);
  return {x0, y0, x1, y1};
}

std::vector<Tile> Pyramid::tiles(const Source& source, Span<const ScanWindow> windows) const {
  int first = INT32_MAX, widest = 0, longest = 0;
  for (const ScanWindow& window : windows) {
    first = std::min(first, window.first_level);
    widest = std::max(widest, window.columns);
    longest = std::max({longest, window.columns, window.rows});
  }
  std::vector<Tile> tiles;
  first = static_cast<int>(std::floor(static_cast<double>(first) / levels_per_base_)) * levels_per_base_;
  for (int base = first; cell_size(base) <= std::max(source.width, source.height); base += levels_per_base_) {
    // A grid also holds a window's width past the last corner, and less than that before the image's edge.
    const double width = (CellMap::kPitch - 2 * widest - 2) * cell_size(base);
    const double height = kTileRows * cell_size(base);
    const auto across = static_cast<int>(std::ceil(source.width / width));
    const auto down = static_cast<int>(std::ceil(source.height / height));
    const auto edge = [](int at, int count, double extent) {
      return at == 0 ? -kFar : at == count ? kFar : extent * at / count;
    };
    for (int j = 0; j < down; ++j) {
      for (int i = 0; i < across; ++i) {
        // A turned view has corners that are far from the image.
        const double reach = 2 * longest * cell_size(base + levels_per_base_);
        const Lattice own = {source.width * i / across, source.height * j / down, source.width / across,
                             source.height / down};
        if (shared_area(source.turn.place(bounds(own, 1, 1, reach)), {source.image.bounds()}) == 0) continue;
        tiles.push_back({source, base, edge(i, across, source.width), edge(j, down, source.height),
                         edge(i + 1, across, source.width), edge(j + 1, down, source.height)});
      }
    }
  }
  return tiles;
}

void Pyramid::scan(const Tile& tile, Span<const ScanWindow> windows, const Visitor& visit) const {
  struct Level {
    Lattice lattice;
    int columns, rows;
    std::vector<IntBox> corners;  // for each window, counted from the lattice's first cell
  };
  const Source& source = tile.source;
  const double pixel_size = cell_size(tile.first_level) / cell_;
  std::vector<Level> levels;
  Box region;
  for (int level = tile.first_level; level < tile.first_level + levels_per_base_; ++level) {
    const double size = cell_size(level);
    const auto first_cell = [&](double at) { return static_cast<int>(std::ceil(at / size)); };
    std::vector<IntBox> ranges;
    IntBox cells = {INT32_MAX, INT32_MAX, INT32_MIN, INT32_MIN};
    for (const ScanWindow& window : windows) {
      const IntBox all = corners(source, window, level);
      const IntBox& own = ranges.emplace_back(
          IntBox{std::max(all.x0, first_cell(tile.x0)), std::max(all.y0, first_cell(tile.y0)),
                 std::min(all.x1, first_cell(tile.x1)), std::min(all.y1, first_cell(tile.y1))});
      if (own.empty()) continue;
      cells = {std::min(cells.x0, own.x0), std::min(cells.y0, own.y0),
               std::max(cells.x1, own.x1 + window.columns - 1), std::max(cells.y1, own.y1 + window.rows - 1)};
    }
    if (cells.empty()) continue;
    for (IntBox& own : ranges)
      own = {own.x0 - cells.x0, own.y0 - cells.y0, own.x1 - cells.x0, own.y1 - cells.y0};
    const Level& added = levels.emplace_back(Level{{cells.x0 * size, cells.y0 * size, size, size},
                                                   cells.x1 - cells.x0,
                                                   cells.y1 - cells.y0,
                                                   std::move(ranges)});
    region = hull(region,
                  bounds(added.lattice, added.columns, added.rows, AggregateChannels::kReach * pixel_size));
  }
  if (levels.empty()) return;
  prepare(source, region, pixel_size);
  for (const Level& level : levels) {
    checkpoint();
    const CellMap& grid = fill(source, level.lattice, level.columns, level.rows);
    for (size_t w = 0; w < windows.size(); ++w) {
      if (!level.corners[w].empty()) visit(w, grid, level.lattice, level.corners[w]);
    }
  }
}

void Pyramid::sample(const Source& source, const ScanWindow& window, Span<const Box> boxes, Random& random,
                     const std::function<void(size_t, const CellMap&)>& visit) const {
  if (boxes.empty()) return;
  const Box limits = Box::around(0, 0, 4.F * kMaxImageSide, 4.F * kMaxImageSide);
  for (const Box& box : boxes)
    require(!box.empty() && iou(box, intersection(box, limits)) > 0.99F,
            "a box is empty or far outside the image");
  const Lattice typical = window.lattice(boxes[0]);
  const double finer = random.uniform(-0.5F, levels_per_base_ - 0.5F);
  const double pixel_size = std::max(std::sqrt(typical.cell_width * typical.cell_height) / cell_size(finer),
                                     std::min(1.0, cell_size(window.first_level) / cell_));
  Box region;
  for (const Box& box : boxes)
    region = hull(region, bounds(window.lattice(box), window.columns, window.rows,
                                 AggregateChannels::kReach / 2.0 * pixel_size));
  prepare(source, region, pixel_size);
  for (size_t i = 0; i < boxes.size(); ++i)
    visit(i, fill(source, window.lattice(boxes[i]), window.columns, window.rows));
}

void Pyramid::restore(const ScanWindow& window, const uint8_t* bytes, CellMap& grid) const {
  grid.reshape(window.columns, window.rows, planes());
  grid.paste(base_planes(), bytes);
  add_box_means(grid, base_planes());
}

void Pyramid::prepare(const Source& source, const Box& region, double pixel_size) const {
  if (hog_) return;
  Scratch& kept = scratch();
  kept.pixels = {};
  if (source.turn.angle == 0)
    return kept.channels.compute(source.image, source.scaling, colours_, region, pixel_size);
  const Box inside =
      intersection(region, {0, 0, static_cast<float>(source.width), static_cast<float>(source.height)});
  const Box& part = inside.empty() ? region : inside;
  kept.pixels = {part.x0, part.y0, pixel_size, pixel_size};
  const auto even = [&](float extent) { return 2 * static_cast<int>(std::ceil(extent / pixel_size / 2)); };
  const int width = even(part.width()), height = even(part.height());
  const ImageView pixels = turned_pixels(source, bounds(kept.pixels, width, height, 0), width, height);
  kept.channels.compute(pixels, {}, colours_, pixels.bounds(), 1);
}

const CellMap& Pyramid::fill(const Source& source, const Lattice& lattice, int columns, int rows) const {
  CellMap& grid = scratch().grid;
  grid.reshape(columns, rows, planes());
  if (hog_) {
    fill_with_hog(source, lattice, cell_, grid);
  } else {
    const auto [x0, y0, width, height] = scratch().pixels;
    scratch().channels.pool({(lattice.x0 - x0) / width, (lattice.y0 - y0) / height,
                             lattice.cell_width / width, lattice.cell_height / height},
                            grid);
    add_box_means(grid, base_planes());
  }
  return grid;
}

}  // namespace fernery::detection
