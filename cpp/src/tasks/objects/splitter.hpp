// From the relief of a picture or a volume to its objects: the candidates that a forest judges best.
#pragma once

#include "fernery/learn/table_models.hpp"
#include "tasks/objects/candidates.hpp"

namespace fernery::objects {

class Splitter {
 public:
  explicit Splitter(const Archive& archive);

  int32_t smallest() const { return smallest_; }
  /// Numbers the objects, and returns their count.
  int32_t split(const Relief* relief, const Voxels& voxels, int32_t* numbers,
                const Execution& execution) const;

 private:
  /// Appends a gain for each row of traits.
  void judge(Span<const float> table, std::vector<float>& gains, const Execution& execution) const;

  int32_t least_rise_, smallest_, largest_;
  TableForest forest_;
  std::vector<float> gains_;  // of each of the forest's classes
};

}  // namespace fernery::objects
