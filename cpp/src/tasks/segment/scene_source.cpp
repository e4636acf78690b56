#include "tasks/segment/scene_source.hpp"

#include <utility>

namespace fernery::segment {
namespace {

thread_local const SceneSource::See* current_source = nullptr;

}  // namespace

SceneSource::SceneSource(See see) : see_(std::move(see)), outer_(std::exchange(current_source, &see_)) {}
SceneSource::~SceneSource() { current_source = outer_; }
const SceneSource::See* SceneSource::current() { return current_source; }

}  // namespace fernery::segment
