#include "tasks/inspect/kernels.hpp"
#include "tasks/inspect/measure.hpp"

namespace fernery::inspection {
namespace {

class UsualRanges : public Measure {
 public:
  UsualRanges(const Archive& archive, int columns, int rows, int planes)
      : archive_(archive),
        columns_(columns),
        rows_(rows),
        planes_(planes),
        usual_(archive_.get<uint8_t>("usual", {planes, rows, columns})),
        spreads_(archive_.get<uint8_t>("spreads", {planes, rows, columns})) {}

  Plane<float> distances(const uint8_t* values, const Execution&) const override {
    Plane<float> map(columns_, rows_, 0);
    for (int y = 0; y < rows_; ++y) {
      for (ptrdiff_t plane = 0; plane < planes_; ++plane) {
        const ptrdiff_t at = (plane * rows_ + y) * columns_;
        FERNERY_DISPATCH(keep_worse)(values + at, &usual_[at], &spreads_[at], columns_, map.row(y));
      }
    }
    return map;
  }

 private:
  Archive archive_;
  int columns_, rows_, planes_;
  Span<const uint8_t> usual_, spreads_;
};

}  // namespace

std::unique_ptr<Measure> read_usual_ranges(const Archive& archive, int columns, int rows, int planes) {
  return std::make_unique<UsualRanges>(archive, columns, rows, planes);
}

}  // namespace fernery::inspection
