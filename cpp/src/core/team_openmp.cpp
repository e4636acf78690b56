#include <omp.h>

#include <algorithm>

#include "core/team.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace fernery {

int permitted_threads() { return std::min(omp_get_num_procs(), omp_get_max_threads()); }

// NOLINTNEXTLINE(misc-unused-parameters): the pragma uses the size
void run_team(int size, const std::function<void(int, int)>& work) {
#if defined(_LIBGOMP_OMP_LOCK_DEFINED) && !defined(_WIN32)
  // After a fork, GNU OpenMP waits for pool threads that the child does not have. Ending the pool just before
  // the fork lets both processes start a new one.
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
#pragma omp parallel num_threads(size)
  work(omp_get_thread_num(), omp_get_num_threads());
}

}  // namespace fernery
