// What crosses to C: exceptions become statuses, and answers go into the caller's memory.
#pragma once

#include <algorithm>

#include "fernery/core/error.hpp"
#include "fernery/fernery.h"

namespace fernery::c {

/// A refusal that C++ has no exception for.
template <fernery_status Status>
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};
using BadHandle = Refusal<FERNERY_BAD_HANDLE>;
using WrongKind = Refusal<FERNERY_WRONG_KIND>;
using NoRoom = Refusal<FERNERY_NO_ROOM>;

/// Sets this thread's message, without allocating.
fernery_status report(fernery_status status, const char* message) noexcept;
/// The same for the exception that is being handled.
fernery_status report_exception() noexcept;

/// The body of every function that returns a status.
template <class Work>
fernery_status guarded(const Work& work) noexcept {
  try {
    work();
    return report(FERNERY_OK, "");
  } catch (...) {
    return report_exception();
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  require(pointer != nullptr, name, " is null");
  return *pointer;
}

/// Writes a single answer, unless it is declined.
template <class T>
void give(T* answer, const std::common_type_t<T>& value) {
  if (answer != nullptr) *answer = value;
}

/// An array of the caller's.
template <class T>
class Output {
 public:
  /// `needed` is its length, if that is known before the work is done.
  Output(const char* name, T* data, int64_t capacity, int64_t needed = 0)
      : name_(name), data_(capacity > 0 ? data : nullptr), capacity_(capacity) {
    require(capacity >= 0, "the capacity of ", name, " is negative");
    require(capacity == 0 || data != nullptr, name, " is null, but its capacity is ", capacity);
    require_room(needed);
  }

  bool wanted() const { return data_ != nullptr; }
  /// Null if it is declined.
  T* data() const { return data_; }

  /// Writes as many as fit, and throws NoRoom if that is not all.
  template <class Values, class Convert>
  void fill(const Values& values, const Convert& convert) const {
    const auto count = static_cast<int64_t>(values.size());
    std::transform(values.begin(), values.begin() + std::min(count, capacity_), data_, convert);
    require_room(count);
  }
  template <class Values>
  void fill(const Values& values) const {
    fill(values, [](T value) { return value; });
  }

 private:
  void require_room(int64_t needed) const {
    require<NoRoom>(!wanted() || needed <= capacity_, name_, " has room for ", capacity_, ", and needs ",
                    needed);
  }

  const char* name_;
  T* data_;
  int64_t capacity_;
};

}  // namespace fernery::c
