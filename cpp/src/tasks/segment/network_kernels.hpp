#pragma once

#include "core/dispatch.hpp"
#include "fernery/features/box_tests.hpp"
#include "tasks/segment/networks.hpp"

namespace fernery {

/// Some consecutive networks, in the layouts of segment::Networks.
struct NetworkRun {
  ptrdiff_t networks, tests, units, outputs;
  const int8_t* weights;
  const float *biases, *output_weights;
};

/// Adds the networks' logits at `count` points to sums[output × kBoxRun + point], in whole vectors.
FERNERY_KERNEL(void sum_logits(const NetworkRun& run, const uint8_t* bytes, int count, float* sums));

}  // namespace fernery
