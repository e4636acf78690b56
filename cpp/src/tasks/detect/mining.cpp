// Hard-negative mining: the scan that detects, kept away from the labelled objects.
#include "tasks/detect/draft.hpp"
#include "tasks/detect/model.hpp"

namespace fernery {
namespace detection {
namespace {

bool is_background(const TurnedBox& place, int label, Span<const TrueBox> truth, float overlap) {
  return std::none_of(truth.begin(), truth.end(), [&](const TrueBox& other) {
    if (other.label >= 0) return other.label == label && iou(place, other.place) >= overlap;
    return iou(place, other.place) >= overlap || shared_area(place, other.place) > place.box.area() / 2;
  });
}

// With random scores, the best few of these are an even sample of all windows.
std::vector<Hit> random_hits(const IntBox& corners, int wanted, Random& random) {
  std::vector<Hit> hits;
  const int columns = corners.x1 - corners.x0, rows = corners.y1 - corners.y0;
  for (int count = 1 + std::min(wanted, columns * rows / 16); count > 0; --count) {
    const int x = corners.x0 + static_cast<int>(random.below(columns));
    hits.push_back({x, corners.y0 + static_cast<int>(random.below(rows)), random.uniform()});
  }
  return hits;
}

// The best few windows that are not near copies of each other.
class Collector {
 public:
  Collector(size_t limit, size_t window_bytes) : limit_(limit), window_bytes_(window_bytes) {}

  bool wants(float score) const { return mined_.scores.size() < limit_ || score > mined_.scores[worst_]; }

  // Where to copy a wanted window, or null if a better one is nearly the same.
  uint8_t* place(const TurnedBox& box, float score) {
    constexpr float kCopy = 0.6F;
    const auto twin = std::find_if(mined_.boxes.begin(), mined_.boxes.end(),
                                   [&](const TurnedBox& kept) { return iou(kept.box, box.box) > kCopy; });
    size_t slot = twin - mined_.boxes.begin();
    if (twin != mined_.boxes.end()) {
      if (mined_.scores[slot] >= score) return nullptr;
    } else if (slot == limit_) {
      slot = worst_;
    } else {
      mined_.boxes.emplace_back();
      mined_.scores.emplace_back();
      mined_.windows.resize((slot + 1) * window_bytes_);
    }
    mined_.boxes[slot] = box;
    mined_.scores[slot] = score;
    worst_ = std::min_element(mined_.scores.begin(), mined_.scores.end()) - mined_.scores.begin();
    return &mined_.windows[slot * window_bytes_];
  }

  MinedWindows take() { return std::move(mined_); }

 private:
  size_t limit_, window_bytes_, worst_ = 0;
  MinedWindows mined_;
};

}  // namespace
}  // namespace detection

std::vector<MinedWindows> DetectorDraft::mine(const ImageView& image, Span<const TrueBox> truth,
                                              float overlap, Span<const int> limits, uint64_t seed) const {
  using namespace detection;
  const Model& model = *model_;
  require(limits.size() == model.shapes.size(), "there must be a limit for each shape");
  const Source source = model.pyramid.open(image);
  const int planes = model.pyramid.base_planes();
  std::vector<Collector> collectors;
  collectors.reserve(limits.size());
  for (size_t s = 0; s < limits.size(); ++s)
    collectors.emplace_back(std::max(0, limits[s]),
                            model.windows[s].columns * model.windows[s].rows * planes);

  Random random(seed);
  std::vector<Box> parts;
  Turn turn;
  const auto collect = [&](size_t s, const CellMap& grid, const Lattice& lattice, const IntBox& corners) {
    if (limits[s] <= 0) return;
    const Shape& shape = model.shapes[s];
    const ScanWindow& window = model.windows[s];
    for (const Hit& hit :
         shape.scorer ? peaks(*shape.scorer, grid, corners) : random_hits(corners, limits[s], random)) {
      parts.clear();
      const float score = shape.scorer ? shape.scorer->finish(grid, hit, parts) : hit.score;
      if (!collectors[s].wants(score)) continue;
      const TurnedBox box = turn.place(window.object(lattice, hit.x, hit.y));
      if ((shape.turns && !holds_centre(image.bounds(), box.box)) ||
          !is_background(box, shape.label, truth, overlap))
        continue;
      if (uint8_t* bytes = collectors[s].place(box, score))
        grid.cut(hit.x, hit.y, window.columns, window.rows, planes, bytes);
    }
  };
  for (const Tile& tile : model.tiles(source)) {
    turn = tile.source.turn;
    model.scan(tile, collect);
  }

  std::vector<MinedWindows> mined;
  mined.reserve(collectors.size());
  for (Collector& collector : collectors) mined.push_back(collector.take());
  return mined;
}

}  // namespace fernery
