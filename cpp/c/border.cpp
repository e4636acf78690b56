#include "border.hpp"

#include <cstring>
#include <new>

namespace fernery::c {
namespace {

constexpr size_t kLongestMessage = 2047;
thread_local char last_message[kLongestMessage + 1];

}  // namespace

fernery_status report(fernery_status status, const char* message) noexcept {
  size_t length = std::min(std::strlen(message), kLongestMessage);
  while (length > 0 && (message[length] & 0xC0) == 0x80) --length;  // no character is cut in two
  std::memmove(last_message, message, length);
  last_message[length] = '\0';
  return status;
}

fernery_status report_exception() noexcept {
  try {
    throw;
  } catch (const InvalidInput& error) {
    return report(FERNERY_BAD_INPUT, error.what());
  } catch (const ModelError& error) {
    return report(FERNERY_BAD_MODEL, error.what());
  } catch (const BadHandle& error) {
    return report(FERNERY_BAD_HANDLE, error.what());
  } catch (const WrongKind& error) {
    return report(FERNERY_WRONG_KIND, error.what());
  } catch (const NoRoom& error) {
    return report(FERNERY_NO_ROOM, error.what());
  } catch (const std::bad_alloc&) {
    return report(FERNERY_NO_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return report(FERNERY_FAILED, error.what());
  } catch (...) {
    return report(FERNERY_FAILED, "an unknown error");
  }
}

}  // namespace fernery::c

const char* fernery_message() { return fernery::c::last_message; }

const char* fernery_version() { return FERNERY_VERSION; }
