// An SVM on the structure kernel (Wang, Xiong, Jiang and Ling, ICIP 2012), for windows of HOG:
//
//   score = bias + Σ_j a_j [ K0(F_0, F_0j) + Σ_i K0(F_i, F_ij) + λ Σ_i exp(-|g_i - g_ij|² / 2σ²) ].
//
// A linear whole-window detector, the gate, passes on the few windows worth this. Each part then goes where
// its filter and its table of the last term score best. For a linear K0 the filters are the sums over j
// themselves; for the others they are the first-order terms, and the full kernel is evaluated once the parts
// are placed.
#include "fernery/features/hog.hpp"
#include "tasks/detect/scan_kernels.hpp"

namespace fernery::detection {
namespace {

constexpr float kLargest = 1e6F;  // of any weight, so that no sum overflows

enum class BaseKernel { linear, polynomial, rbf };

// The whole window, or a part at rest.
struct Piece {
  int x, y;  // from the window's corner
  CellTemplate filter;
  size_t size() const { return static_cast<size_t>(filter.columns) * filter.rows * kHogValues; }

  Buffer<int8_t> support = {};  // each support vector's cells, padded to whole vectors
  std::vector<int32_t> norms = {};
};

class StructureModel : public Scorer {
 public:
  StructureModel(const Archive& archive, const ScanWindow& window)
      : archive_(archive),
        reach_(archive.scalar<int32_t>("reach", 0, (std::min(window.columns, window.rows) - 1) / 2)),
        kernel_(static_cast<BaseKernel>(archive.scalar<int32_t>("base_kernel", 0, 2))),
        floor_(archive.scalar<float>("gate_floor", -kLargest, kLargest)),
        bias_(archive.scalar<float>("bias", -kLargest, kLargest)) {
    const int columns = window.columns - 2 * reach_, rows = window.rows - 2 * reach_;
    gate_ = {weights("gate", {rows, kHogValues, columns}).data(), columns, rows};
    const auto boxes = archive.get_within<int32_t>("pieces", {Archive::kAny, 4}, 0, std::max(columns, rows));
    require_intact(!boxes.empty() && boxes.size() <= 4 * 17, "there are too many parts, or no whole window");
    int64_t length = 0;
    for (const int32_t* box = boxes.begin(); box != boxes.end(); box += 4) {
      require_intact(box[0] < box[2] && box[2] <= columns && box[1] < box[3] && box[3] <= rows,
                     "a part lies outside its window");
      pieces_.push_back({box[0] + reach_, box[1] + reach_, {nullptr, box[2] - box[0], box[3] - box[1]}});
      length += static_cast<int64_t>(pieces_.back().size());
    }
    const float* filter = weights("filters", {length}).data();
    for (Piece& piece : pieces_) piece.filter.weights = std::exchange(filter, filter + piece.size());
    position_scores_ = weights("position_scores",
                               {static_cast<int64_t>(pieces_.size()) - 1, 2 * reach_ + 1, 2 * reach_ + 1});
    if (kernel_ != BaseKernel::linear) read_support(length);
  }

  void scan(const CellMap& grid, const IntBox& corners, std::vector<Hit>& hits) const override {
    Plane<float> responses;
    FERNERY_DISPATCH(correlate_cells)(
        gate_, grid, {corners.x0 + reach_, corners.y0 + reach_, corners.x1 + reach_, corners.y1 + reach_},
        responses);
    for (int y = 0; y < responses.height(); ++y) {
      for (int x = 0; x < responses.width(); ++x) {
        if (responses.at(x, y) >= floor_)
          hits.push_back({corners.x0 + x, corners.y0 + y, responses.at(x, y)});
      }
    }
  }

  float finish(const CellMap& grid, const Hit& hit, std::vector<Box>& parts) const override {
    double score = bias_;
    Plane<float> responses;
    for (size_t i = 0; i < pieces_.size(); ++i) {
      const Piece& piece = pieces_[i];
      const int reach = i == 0 ? 0 : reach_, side = 2 * reach + 1;
      const int left = hit.x + piece.x - reach, top = hit.y + piece.y - reach;
      FERNERY_DISPATCH(correlate_cells)(piece.filter, grid, {left, top, left + side, top + side}, responses);
      const auto position = [&](int at) { return i == 0 ? 0 : position_scores_[(i - 1) * side * side + at]; };
      const auto linear = [&](int at) { return responses.at(at % side, at / side) + position(at); };
      int best = side * side / 2;
      for (int at = 0; at < side * side; ++at) best = linear(at) > linear(best) ? at : best;
      const int x = left + best % side, y = top + best / side;
      score += kernel_ == BaseKernel::linear ? linear(best) : position(best) + kernel_sum(piece, grid, x, y);
      if (i > 0) {
        const auto x0 = static_cast<float>(x - hit.x), y0 = static_cast<float>(y - hit.y);
        parts.push_back({x0, y0, x0 + piece.filter.columns, y0 + piece.filter.rows});
      }
    }
    return static_cast<float>(score);
  }

  int parts() const override { return static_cast<int>(pieces_.size()) - 1; }

  size_t account_size() const override { return 2 * pieces_.size() - 1; }
  void explain(const CellMap& grid, float* account) const override {
    std::vector<Box> parts;
    account[account_size() - 1] = finish(grid, {0, 0, 0}, parts);
    for (size_t i = 0; i < parts.size(); ++i) {
      account[2 * i] = parts[i].x0 - pieces_[i + 1].x;
      account[2 * i + 1] = parts[i].y0 - pieces_[i + 1].y;
    }
  }

 private:
  Span<const float> weights(const std::string& name, const Archive::Shape& shape) const {
    return archive_.get_within<float>(name, shape, -kLargest, kLargest);
  }

  void read_support(int64_t length) {
    coefficients_ = weights("coefficients", {Archive::kAny});
    gamma_ = archive_.scalar<float>("gamma", 0, 1);
    const size_t count = coefficients_.size();
    const uint8_t* cells =
        archive_.get_within<uint8_t>("support", {static_cast<int64_t>(count), length}, 0, CellMap::kTop)
            .data();
    for (Piece& piece : pieces_) {
      require_intact(piece.size() < INT32_MAX / (CellMap::kTop * CellMap::kTop), "a window is too large");
      const size_t padded = round_up(piece.size(), kVectorBytes);
      piece.support.assign(count * padded, 0);
      piece.norms.resize(count);
      for (size_t j = 0; j < count; ++j) {
        int8_t* row = &piece.support[j * padded];
        std::copy_n(cells + j * length, piece.size(), row);
        FERNERY_DISPATCH(multiply_cells)(reinterpret_cast<const uint8_t*>(row), padded, row, 1,
                                         &piece.norms[j]);
      }
      cells += piece.size();
    }
  }

  // Σ_j a_j K0(F, F_j) for the piece's cells at (x, y). Gamma includes the scale of the bytes.
  double kernel_sum(const Piece& piece, const CellMap& grid, int x, int y) const {
    Buffer<uint8_t> cells(round_up(piece.size(), kVectorBytes), 0);
    grid.cut(x, y, piece.filter.columns, piece.filter.rows, kHogValues, cells.data());
    std::vector<int32_t> products(coefficients_.size());
    int32_t norm = 0;
    const auto multiply = FERNERY_DISPATCH(multiply_cells);
    multiply(cells.data(), cells.size(), piece.support.data(), products.size(), products.data());
    multiply(cells.data(), cells.size(), reinterpret_cast<const int8_t*>(cells.data()), 1, &norm);
    double sum = 0;
    for (size_t j = 0; j < products.size(); ++j) {
      const double product = products[j], base = gamma_ * product / static_cast<double>(piece.size()) + 1;
      sum += coefficients_[j] * (kernel_ == BaseKernel::rbf
                                     ? std::exp(gamma_ * (2 * product - norm - piece.norms[j]))
                                     : base * base);
    }
    return sum;
  }

  Archive archive_;  // owns the weights
  int reach_;        // how many cells a part may move, and so the window's rim
  BaseKernel kernel_;
  float floor_, bias_, gamma_ = 0;
  CellTemplate gate_ = {};
  std::vector<Piece> pieces_;
  Span<const float> position_scores_, coefficients_;
};

}  // namespace

std::unique_ptr<Scorer> read_structure_model(const Archive& archive, const ScanWindow& window) {
  return std::make_unique<StructureModel>(archive, window);
}

}  // namespace fernery::detection
