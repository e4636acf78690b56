#include "tasks/planar/regions.hpp"

namespace fernery::planar {
namespace {

constexpr Pixel kNowhere = {-15000, -15000};

int squared_distance(Pixel site, int x, int y) {
  return (site.x - x) * (site.x - x) + (site.y - y) * (site.y - y);
}

Pixel pixel(int x, int y) { return {static_cast<int16_t>(x), static_cast<int16_t>(y)}; }

}  // namespace

std::vector<Pixel> pixels_of(const Grey& set) {
  std::vector<Pixel> pixels;
  for (int y = 0; y < set.height(); ++y) {
    for (int x = 0; x < set.width(); ++x) {
      if (set.at(x, y) != 0) pixels.push_back(pixel(x, y));
    }
  }
  return pixels;
}

// Sites spread from row to row and both ways along each, downwards and then upwards (Danielsson, 1980).
Nearest::Nearest(const Grey& set) : sites_(set.width(), set.height(), kNowhere) {
  for (const Pixel site : pixels_of(set)) sites_.at(site.x, site.y) = site;
  const auto offer = [&](int x, int y, Pixel site) {
    if (squared_distance(site, x, y) < squared_distance(at(x, y), x, y)) sites_.at(x, y) = site;
  };
  const auto sweep = [&](int y, int previous) {
    for (int x = 0; x < set.width(); ++x) offer(x, y, at(x, previous));
    for (int x = 1; x < set.width(); ++x) offer(x, y, at(x - 1, y));
    for (int x = set.width() - 2; x >= 0; --x) offer(x, y, at(x + 1, y));
  };
  for (int y = 0; y < set.height(); ++y) sweep(y, std::max(y - 1, 0));
  for (int y = set.height() - 2; y >= 0; --y) sweep(y, y + 1);
}

float Nearest::distance(int x, int y) const {
  return std::sqrt(static_cast<float>(squared_distance(at(x, y), x, y)));
}

Grey eroded(const Grey& set, float depth) {
  const Nearest outside(where(set, [&](int x, int y) { return set.at(x, y) == 0; }));
  return where(set, [&](int x, int y) { return outside.distance(x, y) > depth; });
}

std::vector<Pixel> take_piece(Grey& set, Pixel seed) {
  std::vector<Pixel> piece;
  const auto visit = [&](int x, int y) {
    if (set.at(x, y) == 0) return;
    set.at(x, y) = 0;
    piece.push_back(pixel(x, y));
  };
  visit(seed.x, seed.y);
  for (size_t next = 0; next < piece.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    const auto [column, row] = piece[next];
    for (int y = std::max(row - 1, 0); y < std::min(row + 2, set.height()); ++y) {
      for (int x = std::max(column - 1, 0); x < std::min(column + 2, set.width()); ++x) visit(x, y);
    }
  }
  return piece;
}

std::vector<std::vector<Pixel>> pieces_of(Grey set) {
  std::vector<std::vector<Pixel>> pieces;
  for (const Pixel seed : pixels_of(set)) {
    if (set.at(seed.x, seed.y) != 0) pieces.push_back(take_piece(set, seed));
  }
  std::stable_sort(pieces.begin(), pieces.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return pieces;
}

Grey filled(const Grey& picture, const Grey& set) {
  const Nearest inside(set);
  Grey result = picture;
  for (int y = 0; y < set.height(); ++y) {
    for (int x = 0; x < set.width(); ++x) {
      if (const Pixel site = inside.at(x, y); site.x >= 0) result.at(x, y) = picture.at(site.x, site.y);
    }
  }
  return result;
}

Grey padded(const Grey& picture, int margin) {
  Grey result(picture.width() + 2 * margin, picture.height() + 2 * margin);
  for (int y = 0; y < result.height(); ++y) {
    const uint8_t* row = picture.row(std::clamp(y - margin, 0, picture.height() - 1));
    for (int x = 0; x < result.width(); ++x)
      result.at(x, y) = row[std::clamp(x - margin, 0, picture.width() - 1)];
  }
  return result;
}

float quantile(std::vector<float> values, float share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + std::lround(share * static_cast<float>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace fernery::planar
