#include "tasks/classify/paper/window_search.hpp"

#include <set>

#include "fernery/core/threads.hpp"

namespace fernery {
namespace {

constexpr int kStride = 2;
constexpr size_t kClimbers = 2;
constexpr size_t kBatch = 32;

// The steps of the grid in so many tenths of a side.
int steps(int tenths, int pixels) { return (tenths * pixels / kWindowGrid + 5) / 10; }

class Search {
 public:
  Search(const PaperDescriber& describer, const DescribedImage& image, WindowRange range,
         const WindowScorer& scorer)
      : image_(image),
        range_(range),
        scorer_(scorer),
        length_(describer.length()),
        windows_(describer, image) {}

  int spare_columns(int tenths) const { return steps(10, image_.width) - steps(tenths, image_.width); }
  int spare_rows(int tenths) const { return steps(10, image_.height) - steps(tenths, image_.height); }

  void propose(GridWindow w) {
    const bool fits = w.width_tenths >= range_.least_width && w.width_tenths <= range_.most_width &&
                      w.height_tenths >= range_.least_height && w.height_tenths <= range_.most_height &&
                      w.column >= 0 && w.row >= 0 && w.column <= spare_columns(w.width_tenths) &&
                      w.row <= spare_rows(w.height_tenths);
    if (fits && seen_.insert(w.key()).second) pending_.push_back(w);
  }

  void propose_neighbours(GridWindow w) {
    const auto [column, row, wide, high] = w;
    for (const int change : {-1, 1}) {
      propose({column + change, row, wide, high});
      propose({column, row + change, wide, high});
      // Either side may be the one that moves.
      propose({column, row, wide + change, high});
      propose({column + spare_columns(wide + change) - spare_columns(wide), row, wide + change, high});
      propose({column, row, wide, high + change});
      propose({column, row + spare_rows(high + change) - spare_rows(high), wide, high + change});
    }
  }

  // False if nothing new had been proposed.
  bool score_proposals() {
    if (pending_.empty()) return false;
    Buffer<uint8_t> descriptors(kBatch * length_);
    for (size_t first = 0; first < pending_.size(); first += kBatch) {
      checkpoint();
      const size_t count = std::min(kBatch, pending_.size() - first);
      std::array<Box, kBatch> boxes;
      std::array<float, kBatch> scores{};
      for (size_t i = 0; i < count; ++i) boxes[i] = pending_[first + i].box(image_);
      windows_.pool({boxes.data(), count}, descriptors.data());
      scorer_({descriptors.data(), count * length_}, {scores.data(), count});
      for (size_t i = 0; i < count; ++i) ranked_.push_back({pending_[first + i], scores[i]});
    }
    pending_.clear();
    std::stable_sort(ranked_.begin(), ranked_.end(),
                     [](const ScoredWindow& a, const ScoredWindow& b) { return a.score > b.score; });
    return true;
  }

  const std::vector<ScoredWindow>& ranked() const { return ranked_; }

 private:
  const DescribedImage& image_;
  const WindowRange range_;
  const WindowScorer& scorer_;
  const size_t length_;
  const PaperDescriber::Windows windows_;
  std::set<std::array<int, 4>> seen_;
  std::vector<GridWindow> pending_;
  std::vector<ScoredWindow> ranked_;
};

}  // namespace

Box GridWindow::box(const DescribedImage& image) const {
  return Box{static_cast<float>(column), static_cast<float>(row),
             static_cast<float>(column + steps(width_tenths, image.width)),
             static_cast<float>(row + steps(height_tenths, image.height))}
      .scaled(kWindowGrid, kWindowGrid);
}

std::vector<ScoredWindow> search_windows(const PaperDescriber& describer, const DescribedImage& image,
                                         WindowRange range, GridWindow start, const WindowScorer& scorer) {
  Search search(describer, image, range, scorer);
  search.propose(start);
  for (int tenths = 10; tenths >= 1; --tenths) {
    const int wide = std::clamp(tenths, range.least_width, range.most_width);
    const int high = std::clamp(tenths, range.least_height, range.most_height);
    const int columns = search.spare_columns(wide), rows = search.spare_rows(high);
    for (int row = 0; row <= rows; row += kStride) {
      for (int column = 0; column <= columns; column += kStride) search.propose({column, row, wide, high});
    }
  }
  while (search.score_proposals()) {
    for (size_t i = 0; i < std::min(kClimbers, search.ranked().size()); ++i)
      search.propose_neighbours(search.ranked()[i].window);
  }
  return search.ranked();
}

}  // namespace fernery
