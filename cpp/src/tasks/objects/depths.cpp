#include "tasks/objects/depths.hpp"

#include <cmath>
#include <limits>

namespace fernery::objects {
namespace {

constexpr float kFar = 1e18F;  // squared

class Envelope {
 public:
  void clear() { parabolas_.clear(), lowest_ = 0; }
  /// Adds (x - place)² + height. Places must rise.
  void add(double place, double height) {
    double from = -std::numeric_limits<double>::infinity();
    for (; !parabolas_.empty(); parabolas_.pop_back()) {
      const Parabola& last = parabolas_.back();
      from = (place + last.place + (height - last.height) / (place - last.place)) / 2;
      if (from > last.from) break;
    }
    parabolas_.push_back({place, height, from});
  }
  /// Places must rise here too.
  float at(double place) {
    if (parabolas_.empty()) return kFar;
    while (lowest_ + 1 < parabolas_.size() && parabolas_[lowest_ + 1].from <= place) ++lowest_;
    const Parabola& own = parabolas_[lowest_];
    return static_cast<float>((place - own.place) * (place - own.place) + own.height);
  }

 private:
  struct Parabola {
    double place, height, from;
  };
  std::vector<Parabola> parabolas_;
  size_t lowest_ = 0;
};

void along_line(const int32_t* numbers, float* squares, int length, ptrdiff_t stride, double spacing,
                Envelope& envelope) {
  for (int first = 0, end = 0; first < length; first = end) {
    const int32_t number = numbers[first * stride];
    while (end < length && numbers[end * stride] == number) ++end;
    if (number == 0) continue;
    envelope.clear();
    if (first > 0) envelope.add((first - 1) * spacing, 0);
    for (int i = first; i < end; ++i) {
      if (squares[i * stride] < kFar) envelope.add(i * spacing, squares[i * stride]);
    }
    if (end < length) envelope.add(end * spacing, 0);
    for (int i = first; i < end; ++i) squares[i * stride] = envelope.at(i * spacing);
  }
}

}  // namespace

void measure_depths(const int32_t* numbers, const Voxels& voxels, float* depths, const Execution& execution) {
  voxels.for_each(execution, [&](ptrdiff_t i, const Place&) { depths[i] = numbers[i] == 0 ? 0 : kFar; });
  for (int axis = 0; axis < voxels.dimensions(); ++axis) {
    const int length = voxels.extents[axis];
    const ptrdiff_t stride = voxels.offsets[2 * axis + 1], lines = voxels.size() / length;
    std::vector<Envelope> envelopes(execution.team(lines));
    parallel_for(lines, execution, [&](size_t item, int thread) {
      const auto line = static_cast<ptrdiff_t>(item);
      const ptrdiff_t start = line / stride * stride * length + line % stride;
      along_line(numbers + start, depths + start, length, stride, voxels.spacing[axis], envelopes[thread]);
    });
  }
  voxels.for_each(execution, [&](ptrdiff_t i, const Place&) { depths[i] = std::sqrt(depths[i]); });
}

}  // namespace fernery::objects
