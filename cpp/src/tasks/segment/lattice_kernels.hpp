#pragma once

#include "core/dispatch.hpp"
#include "tasks/segment/lattice.hpp"

namespace fernery {

/// One class's part of a row of nodes.
struct FusedRow {
  float* posteriors;
  const float *earlier, *logits, *scores;
};

/// Lattice::fuse for one row, in whole vectors.
FERNERY_KERNEL(void fuse_posteriors(Span<const FusedRow> rows, int width, const segment::Fusion& fusion));

}  // namespace fernery
