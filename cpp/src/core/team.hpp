// The threads under parallel_for: OpenMP's where the compiler has it, and standard threads elsewhere.
#pragma once

#include <functional>

namespace fernery {

/// The lesser of the cores in the affinity mask and OMP_NUM_THREADS.
int permitted_threads();

/// Runs work(thread, team) once on each of up to `size` threads, of which the caller is number 0, and returns
/// when all have finished. `work` must not throw.
void run_team(int size, const std::function<void(int thread, int team)>& work);

}  // namespace fernery
