// A pool of standard threads. Teams borrow its idle helpers, so that callers on several threads do not queue.
// It is never destroyed: joining threads while a process or a library ends can deadlock.
#include "core/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <bitset>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#ifdef _WIN32
#define NOMINMAX 1
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#endif

namespace fernery::thread_pool {
namespace {

using Work = std::function<void(int, int)>;

class Helper {
 public:
  Helper() {
    std::thread([this] { serve(); }).detach();
  }

  void start(const Work& work, int thread, int team) {
    work_ = &work;
    thread_ = thread;
    team_ = team;
    announce(true);
  }
  void finish() { await(false); }

 private:
  [[noreturn]] void serve() {
    while (true) {
      await(true);
      (*work_)(thread_, team_);
      announce(false);
    }
  }

  void announce(bool busy) {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      busy_ = busy;
    }
    changed_.notify_all();
  }

  // Loops often follow one another in less time than a sleeping thread takes to wake.
  void await(bool busy) {
    const auto bedtime = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (busy_ != busy && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
    if (busy_ == busy) return;
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [&] { return busy_ == busy; });
  }

  const Work* work_ = nullptr;
  int thread_ = 0, team_ = 0;
  std::atomic<bool> busy_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
};

class Pool {
 public:
  static Pool& of_this_process() {
    static Pool* pool = [] {
#ifdef _WIN32
      // The helpers outlive any call, so their code must stay when a host program frees the library.
      HMODULE module = nullptr;
      GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                         reinterpret_cast<LPCWSTR>(&pool), &module);
#else
      // A forked child has none of its parent's helpers.
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
      return new Pool;
    }();
    return *pool;
  }

  /// Fewer than `count` if the system has no more threads to give.
  std::vector<Helper*> borrow(size_t count) {
    const std::lock_guard<std::mutex> lock(mutex_);
    try {
      while (idle_.size() < count) idle_.push_back(new Helper);
    } catch (const std::system_error&) {
      count = idle_.size();
    }
    std::vector<Helper*> helpers(idle_.end() - static_cast<ptrdiff_t>(count), idle_.end());
    idle_.resize(idle_.size() - count);
    return helpers;
  }

  void give_back(const std::vector<Helper*>& helpers) {
    const std::lock_guard<std::mutex> lock(mutex_);
    idle_.insert(idle_.end(), helpers.begin(), helpers.end());
  }

 private:
  std::mutex mutex_;
  std::vector<Helper*> idle_;
};

int cores_in_affinity_mask() {
#ifdef _WIN32
  DWORD_PTR own = 0, all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != 0 && own != all)
    return static_cast<int>(std::bitset<64>(own).count());
#elif defined(__linux__)
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int permitted_threads() {
  const int cores = cores_in_affinity_mask();
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long asked = setting == nullptr ? 0 : std::strtol(setting, nullptr, 10);
  return asked > 0 && asked < cores ? static_cast<int>(asked) : cores;
}

void run_team(int size, const Work& work) {
  Pool& pool = Pool::of_this_process();
  const std::vector<Helper*> helpers = pool.borrow(size - 1);
  const int team = static_cast<int>(helpers.size()) + 1;
  for (int thread = 1; thread < team; ++thread) helpers[thread - 1]->start(work, thread, team);
  work(0, team);
  for (Helper* helper : helpers) helper->finish();
  pool.give_back(helpers);
}

}  // namespace fernery::thread_pool
