#include "tasks/detect/cell_pairs.hpp"

namespace fernery::detection {

CellPairs::CellPairs(const Pyramid& pyramid, const ScanWindow& window)
    : columns_(window.columns),
      rows_(window.rows),
      colours_(pyramid.colours()),
      base_planes_(pyramid.base_planes()),
      planes_(pyramid.planes()) {
  while (scales_ * base_planes_ < planes_ && 1 << scales_ <= std::min(columns_, rows_)) ++scales_;
}

Cell CellPairs::anywhere(int channel, Random& random) const {
  const auto plane = static_cast<uint16_t>(random.below(scales_) * base_planes_ + channel);
  const auto x = static_cast<uint8_t>(random.below(columns_ - side(plane) + 1));
  return {plane, x, static_cast<uint8_t>(random.below(rows_ - side(plane) + 1))};
}

Cell CellPairs::moved(Cell cell, int x, int y) const {
  return {cell.plane, static_cast<uint8_t>(std::clamp(x, 0, columns_ - side(cell.plane))),
          static_cast<uint8_t>(std::clamp(y, 0, rows_ - side(cell.plane)))};
}

CellPair CellPairs::draw(Random& random) const {
  const int channel = static_cast<int>(random.below(base_planes_));
  const Cell first = anywhere(channel, random);
  const int size = side(first.plane);
  const auto step = [&] { return static_cast<int>(random.below(2 * size + 3)) - size - 1; };
  Cell second = first;
  const uint32_t kind = random.below(8);  // the last leaves the cell alone
  if (kind < 4) {
    const int across = step();
    second = moved(first, first.x + across, first.y + step());
  } else if (kind == 4) {
    second = moved(first, columns_ - size - first.x, first.y);
  } else if (kind == 5) {
    second = anywhere(channel, random);
  } else if (kind == 6 && channel >= colours_) {
    second.plane += colours_ + random.below(base_planes_ - colours_) - channel;
  }
  const bool lone = first.plane == second.plane && first.x == second.x && first.y == second.y;
  return {first, lone ? Cell{static_cast<uint16_t>(planes_), 0, 0} : second};
}

CellPair CellPairs::draw_bit(Random& random) const {
  const bool appearance = random.below(4) == 0;
  const int channel = static_cast<int>(appearance ? random.below(colours_)
                                                  : colours_ + random.below(base_planes_ - colours_));
  const Cell first = anywhere(channel, random);
  return {first, anywhere(channel, random)};
}

int32_t CellPairs::offset(Cell cell) const {
  require_intact(
      cell.plane <= planes_ && cell.x + side(cell.plane) <= columns_ && cell.y + side(cell.plane) <= rows_,
      "a test lies outside its window");
  return CellMap::offset(planes_, cell.plane, cell.x, cell.y);
}

}  // namespace fernery::detection
