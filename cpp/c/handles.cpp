#include "handles.hpp"

namespace fernery::c {
namespace {

// By kind, and as a model file has them.
constexpr std::array<const char*, std::variant_size_v<decltype(Held::thing)>> kKinds = {
    "",         "classifier", "segmenter",     "object_segmenter",
    "detector", "inspector",  "planar_target", "patch_ferns",
    "forest",   "ferns",      "tracker"};

struct Registry {
  std::mutex lock;
  std::map<fernery_handle, std::shared_ptr<Held>> held;
  // Far from 0, so that a label or a count is not taken for a handle.
  fernery_handle last = 0xFE2700000000;
};

Registry& registry() {
  // It is never destroyed, since a garbage collector may free handles while the process ends.
  static auto* const only = new Registry;
  return *only;
}

template <int32_t Kind = FERNERY_CLASSIFIER>
void build(Held& held, const Archive& archive, const std::string& kind) {
  if constexpr (Kind == FERNERY_TRACKER) {
    fail<ModelError>("this version of fernery knows no model of the kind '", kind.substr(0, 40), "'");
  } else if (kind == kKinds[Kind]) {
    held.thing.emplace<Kind>(archive);
  } else {
    build<Kind + 1>(held, archive, kind);
  }
}

// For models that leave their names to Python. A file may have none, or an empty one for some classes.
template <class Value>
std::vector<std::string> names_or_values(const Archive& archive, const std::string& list, size_t classes,
                                         const Value& value) {
  auto names = archive.contains(list + "/text") ? archive.texts(list) : std::vector<std::string>(classes);
  require_intact(names.size() == classes, "the class names do not match the classes");
  for (size_t label = 0; label < classes; ++label)
    if (names[label].empty()) names[label] = std::to_string(value(label));
  return names;
}

std::vector<std::string> class_names(Held& held, const Archive& archive) {
  switch (held.kind()) {
    case FERNERY_CLASSIFIER:
      return held.as<FERNERY_CLASSIFIER>().classes();
    case FERNERY_DETECTOR:
      return held.as<FERNERY_DETECTOR>().classes();
    case FERNERY_FOREST:
      return held.as<FERNERY_FOREST>().classes();
    case FERNERY_FERNS:
      return held.as<FERNERY_FERNS>().classes();
    case FERNERY_SEGMENTER: {
      const Span<const int64_t> values = held.as<FERNERY_SEGMENTER>().class_values();
      return names_or_values(archive, "classes/names", values.size(), [&](size_t i) { return values[i]; });
    }
    case FERNERY_PATCH_FERNS:
      return names_or_values(archive, "classes", held.as<FERNERY_PATCH_FERNS>().classes(),
                             [](size_t i) { return i; });
    default:
      return {};
  }
}

void check_label(const Held& held, int32_t label) {
  require<WrongKind>(!held.classes.empty(), "this ", kKinds[held.kind()], " has no classes");
  require(label >= 0 && static_cast<size_t>(label) < held.classes.size(), "the label must be 0 to ",
          held.classes.size() - 1, ", not ", label);
}

}  // namespace

Held::Held(const Archive& archive) {
  build(*this, archive, archive.text("kind"));
  classes = class_names(*this, archive);
}

void Held::require_kind(int32_t expected) const {
  require<WrongKind>(kind() == expected, "the handle's kind is ", kKinds[kind()], ", not ", kKinds[expected]);
}

fernery_handle hold(std::shared_ptr<Held> held) {
  Registry& all = registry();
  const std::lock_guard guard(all.lock);
  return all.held.emplace(++all.last, std::move(held)).first->first;
}

std::shared_ptr<Held> find(fernery_handle handle) {
  Registry& all = registry();
  const std::lock_guard guard(all.lock);
  const auto found = all.held.find(handle);
  require<BadHandle>(found != all.held.end(), "the handle is 0, has been freed, or was never given out");
  return found->second;
}

}  // namespace fernery::c

using namespace fernery;
using namespace fernery::c;

fernery_status fernery_load(const char* path, fernery_handle* model) {
  struct Loaded {
    explicit Loaded(const Archive& archive) : held(std::make_shared<Held>(archive)) {}
    std::shared_ptr<Held> held;
  };
  return guarded([&] {
    required(model, "model") = 0;
    *model = hold(load_model<Loaded>(std::filesystem::u8path(&required(path, "path"))).held);
  });
}

fernery_status fernery_load_bytes(const void* contents, int64_t bytes, fernery_handle* model) {
  return guarded([&] {
    required(model, "model") = 0;
    require(contents != nullptr && bytes >= 0, "contents is null, or its size is negative");
    const std::string_view view(static_cast<const char*>(contents), bytes);
    *model = hold(std::make_shared<Held>(Archive::from_bytes(view)));
  });
}

fernery_status fernery_free(fernery_handle handle) {
  return guarded([&] {
    if (handle == 0) return;
    const std::shared_ptr<Held> last = find(handle);  // so that it is destroyed outside the lock
    const std::lock_guard guard(registry().lock);
    registry().held.erase(handle);
  });
}

fernery_status fernery_describe(fernery_handle handle, fernery_description* description) {
  return guarded([&] {
    const auto held = find(handle);
    const auto* thing = &held->thing;
    fernery_description own = {held->kind(), static_cast<int32_t>(held->classes.size()), 0, 0, 0};
    if (const auto* model = std::get_if<ForestClassifier>(thing)) own.columns = model->columns();
    if (const auto* model = std::get_if<FernsClassifier>(thing)) own.columns = model->columns();
    if (const auto* model = std::get_if<Detector>(thing)) own.threshold = model->threshold();
    if (const auto* model = std::get_if<Inspector>(thing)) own.threshold = model->threshold();
    if (const auto* model = std::get_if<Segmenter>(thing)) own.gap = model->gap();
    if (const auto* model = std::get_if<ObjectSegmenter>(thing)) own.gap = model->gap();
    give(description, own);
  });
}

fernery_status fernery_class_name(fernery_handle model, int32_t label, char* name, int64_t capacity,
                                  int64_t* count) {
  return guarded([&] {
    const auto held = find(model);
    check_label(*held, label);
    const Output output("name", name, capacity);
    std::string ended = held->classes[label] + '\0';
    const auto length = static_cast<int64_t>(ended.size());
    give(count, length);
    if (output.wanted() && capacity < length) ended[capacity - 1] = '\0';
    output.fill(ended);
  });
}

fernery_status fernery_class_value(fernery_handle model, int32_t label, int64_t* value) {
  return guarded([&] {
    const auto held = find(model);
    const Span<const int64_t> values = held->as<FERNERY_SEGMENTER>().class_values();
    check_label(*held, label);
    give(value, values[label]);
  });
}

fernery_status fernery_set_threads(fernery_handle handle, int32_t threads) {
  return guarded([&] {
    const auto held = find(handle);
    require(threads >= 0, "threads must be at least 0, not ", threads);
    held->threads = threads;
  });
}
