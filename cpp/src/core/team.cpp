#include "core/team.hpp"

#include <algorithm>

#include "core/thread_pool.hpp"

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

namespace fernery {

#ifdef _OPENMP
namespace {

// After a fork, OpenMP may wait for threads that the child does not have. GNU's can end them just before, so
// that both processes start new ones. LLVM's cannot, so there the child leaves it alone.
bool is_openmp_sound = true;
#if !defined(_WIN32) && defined(_LIBGOMP_OMP_LOCK_DEFINED)
void prepare_for_forks() {
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}
#elif !defined(_WIN32)
void prepare_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { is_openmp_sound = false; });
}
#else
void prepare_for_forks() {}
#endif

}  // namespace
#endif

int permitted_threads() {
#ifdef _OPENMP
  return std::min(omp_get_num_procs(), omp_get_max_threads());
#else
  return thread_pool::permitted_threads();
#endif
}

void run_team(int size, const std::function<void(int, int)>& work) {
#ifdef _OPENMP
  [[maybe_unused]] static const bool prepared = (prepare_for_forks(), true);
  if (is_openmp_sound) {
#pragma omp parallel num_threads(size)
    work(omp_get_thread_num(), omp_get_num_threads());
    return;
  }
#endif
  thread_pool::run_team(size, work);
}

}  // namespace fernery
