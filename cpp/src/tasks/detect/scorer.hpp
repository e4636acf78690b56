// What a method adds to the shared scan: a score for a window.
#pragma once

#include <memory>

#include "tasks/detect/pyramid.hpp"

namespace fernery::detection {

/// A window that was not rejected, by its first cell.
struct Hit {
  int x, y;
  float score;
};

class Scorer {
 public:
  virtual ~Scorer() = default;

  /// Appends the windows that survive a quick look, row by row.
  virtual void scan(const CellMap& grid, const IntBox& corners, std::vector<Hit>& hits) const = 0;
  /// A hit's final score. `parts` receives boxes in cells from the window's corner.
  virtual float finish(const CellMap&, const Hit& hit, std::vector<Box>& /*parts*/) const {
    return hit.score;
  }

  virtual int parts() const { return 0; }

  /// See DetectorDraft::explain. The grid is one window.
  virtual size_t account_size() const = 0;
  virtual void explain(const CellMap& grid, float* account) const = 0;
};

std::unique_ptr<Scorer> read_tree_cascade(const Archive& archive, const Pyramid& pyramid,
                                          const ScanWindow& window);
std::unique_ptr<Scorer> read_fern_cascade(const Archive& archive, const Pyramid& pyramid,
                                          const ScanWindow& window);
std::unique_ptr<Scorer> read_structure_model(const Archive& archive, const ScanWindow& window);

}  // namespace fernery::detection
