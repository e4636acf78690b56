// Everything that a native program needs.
#pragma once

#include "fernery/core/archive.hpp"
#include "fernery/core/resample.hpp"
#include "fernery/core/simd.hpp"
#include "fernery/core/threads.hpp"
#include "fernery/core/volume.hpp"
#include "fernery/tasks/classify.hpp"
#include "fernery/tasks/detector.hpp"
#include "fernery/tasks/inspector.hpp"
#include "fernery/tasks/object_segmenter.hpp"
#include "fernery/tasks/patch_ferns.hpp"
#include "fernery/tasks/planar.hpp"
#include "fernery/tasks/segmenter.hpp"
#include "fernery/tasks/tables.hpp"
#include "fernery/tasks/track.hpp"
