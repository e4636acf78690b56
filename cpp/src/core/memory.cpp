#include "fernery/core/memory.hpp"

#include <cstdlib>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace fernery {

void* allocate_vectors(size_t bytes) {
#ifdef __GLIBC__
  // glibc hands freed memory back to the system once there is twice as much as the largest block freed so
  // far, so each image would fault its working space in again. Freeing one large block raises that limit.
  [[maybe_unused]] static const bool raised = [] {
    void* volatile block = std::malloc(size_t{16} << 20);
    std::free(block);
    return true;
  }();
#endif
#ifdef __SANITIZE_ADDRESS__
  void* data = ::operator new(bytes + kVectorBytes, std::align_val_t(kVectorBytes));
#else
  // Aligned here, with the offset in the byte before. glibc's own aligned blocks leave slivers beside them,
  // and once those are taken a freed block is too small for the next of its size: so the heap keeps growing.
  auto* block = static_cast<uint8_t*>(::operator new(bytes + 2 * kVectorBytes));
  uint8_t* start = block + kVectorBytes - reinterpret_cast<uintptr_t>(block) % kVectorBytes;
  start[-1] = static_cast<uint8_t>(start - block);
  void* data = start;
#endif
#ifdef MADV_HUGEPAGE
  // Faulting a large block in by small pages can take longer than the work done on it.
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes >= 2 * kHugePage) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(data) % kHugePage;
    madvise(static_cast<char*>(data) + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
  return data;
}

void free_vectors(void* data) noexcept {
#ifdef __SANITIZE_ADDRESS__
  ::operator delete(data, std::align_val_t(kVectorBytes));
#else
  if (auto* start = static_cast<uint8_t*>(data)) ::operator delete(start - start[-1]);
#endif
}

}  // namespace fernery
