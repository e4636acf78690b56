// The model file: one container of named, typed arrays. docs/model-format.md gives its layout.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>

#include "fernery/core/error.hpp"
#include "fernery/core/memory.hpp"

namespace fernery {

constexpr uint32_t kFormatVersion = 2;
constexpr uint64_t kMaxModelBytes = uint64_t{16} << 30;

/// The element types of arrays. The file stores a type as its position here.
using ElementTypes =
    std::tuple<uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t, float, double>;

template <class T, uint32_t Position = 0>
constexpr uint32_t element_code() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<Position, ElementTypes>>) {
    return Position;
  } else {
    return element_code<T, Position + 1>();
  }
}

/// Arrays never change once put, and copies of an archive share them. A model can therefore keep a copy, and
/// use the spans that it hands out, at no cost.
class Archive {
 public:
  using Shape = std::vector<int64_t>;
  /// In an expected shape, an extent that may be anything.
  static constexpr int64_t kAny = -1;

  struct Array {
    uint32_t type = 0;  ///< an element_code
    Shape shape;
    Buffer<uint8_t> bytes;
  };

  /// Stores a copy of the values, as one row if no shape is given.
  template <class T>
  void put(const std::string& name, Span<const T> values, Shape shape = {kAny}) {
    if (shape == Shape{kAny}) shape = {static_cast<int64_t>(values.size())};
    put_bytes(name, element_code<T>(), std::move(shape), values.data(), values.size() * sizeof(T));
  }
  template <class T>
  void put_scalar(const std::string& name, T value) {
    put<T>(name, {&value, 1}, {});
  }
  void put_text(const std::string& name, std::string_view text);
  /// A list of texts, such as class names.
  void put_texts(const std::string& name, const std::vector<std::string>& texts);
  void put_bytes(const std::string& name, uint32_t type, Shape shape, const void* data, size_t size);

  /// Each getter throws ModelError if the array is missing or has another type or shape.
  template <class T>
  Span<const T> get(const std::string& name, const Shape& shape = {kAny}) const {
    const Buffer<uint8_t>& bytes = checked(name, element_code<T>(), shape).bytes;
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  /// Also checks that every value is from low to high, which NaN is not.
  template <class T>
  Span<const T> get_within(const std::string& name, const Shape& shape, T low, T high) const {
    const Span<const T> values = get<T>(name, shape);
    require_intact(
        std::all_of(values.begin(), values.end(), [&](T value) { return value >= low && value <= high; }),
        name, " is out of range");
    return values;
  }
  template <class T>
  T scalar(const std::string& name, T low, T high) const {
    return get_within<T>(name, {}, low, high)[0];
  }
  std::string text(const std::string& name) const;
  std::vector<std::string> texts(const std::string& name) const;
  const Array& array(const std::string& name) const;

  bool contains(const std::string& name) const { return arrays_.count(name) != 0; }
  std::vector<std::string> names() const;

  /// Adds all of another archive's arrays, as "prefix/name": how one model holds another.
  void put_section(const std::string& prefix, const Archive& section);
  Archive section(const std::string& prefix) const;

  /// Throws ModelError unless the text "kind", which says what class of model this is, is the expected one.
  void require_kind(const std::string& expected) const;

  std::string to_bytes() const;
  static Archive from_bytes(std::string_view bytes);
  /// Atomic: the file is either as it was or complete.
  void save(const std::filesystem::path& path) const;
  static Archive load(const std::filesystem::path& path);

 private:
  const Array& checked(const std::string& name, uint32_t type, const Shape& shape) const;

  std::map<std::string, std::shared_ptr<const Array>> arrays_;
};

/// Model(archive) for the file at a path, with the file named in any error.
template <class Model>
Model load_model(const std::filesystem::path& path) {
  const Archive archive = Archive::load(path);
  try {
    return Model(archive);
  } catch (const ModelError& error) {
    fail<ModelError>(reinterpret_cast<const char*>(path.u8string().c_str()), ": ", error.what());
  }
}

}  // namespace fernery
