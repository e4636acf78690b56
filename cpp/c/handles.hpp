// What handles stand for. A handle is a key and no address, so a stale or made-up one is refused, and one may
// be freed while another thread uses it.
#pragma once

#include <atomic>
#include <variant>

#include "border.hpp"
#include "fernery/fernery.hpp"

namespace fernery::c {

struct LockedTracker {
  explicit LockedTracker(Tracker tracker) : tracker(std::move(tracker)) {}
  Tracker tracker;
  std::mutex lock;
};

struct Held {
  explicit Held(const Archive& archive);
  explicit Held(Tracker tracker) : thing(std::in_place_type<LockedTracker>, std::move(tracker)) {}

  /// Its index is its kind.
  std::variant<std::monostate, Classifier, Segmenter, ObjectSegmenter, Detector, Inspector, PlanarTarget,
               PatchFerns, ForestClassifier, FernsClassifier, LockedTracker>
      thing;
  std::vector<std::string> classes;
  std::atomic<int> threads = 0;

  int32_t kind() const { return static_cast<int32_t>(thing.index()); }
  Execution execution() const { return {threads}; }
  template <int32_t Kind>
  auto& as() {
    require_kind(Kind);
    return std::get<Kind>(thing);
  }

 private:
  void require_kind(int32_t expected) const;
};

fernery_handle hold(std::shared_ptr<Held> held);
/// Keep the result for as long as its model is in use.
std::shared_ptr<Held> find(fernery_handle handle);

}  // namespace fernery::c
