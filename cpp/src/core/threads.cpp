#include "fernery/core/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <fstream>
#include <limits>
#include <mutex>
#include <string>
#include <thread>

#include "core/team.hpp"

namespace fernery {
namespace {

// The tightest CPU quota on this process's control group and those above it, in cores.
int quota_cores() {
  double cores = std::numeric_limits<int>::max();
  const auto limit = [&](std::istream& quotas, std::istream& periods) {
    double quota = 0, period = 0;
    if (quotas >> quota && periods >> period && quota > 0 && period > 0)
      cores = std::min(cores, quota / period);
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool version2 = line.rfind("0::", 0) == 0;
    if (!version2 && line.find("cpu,") == std::string::npos && line.find("cpu:") == std::string::npos)
      continue;
    for (std::string group = line.substr(std::min(line.find('/'), line.size())) + '/'; !group.empty();) {
      group.erase(group.rfind('/'));
      if (version2) {
        std::ifstream both("/sys/fs/cgroup" + group + "/cpu.max");
        limit(both, both);
      } else {
        std::ifstream quotas("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us");
        std::ifstream periods("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us");
        limit(quotas, periods);
      }
    }
  }
  return static_cast<int>(std::ceil(cores));
}

// Unwinds an item whose loop has already failed.
struct Abandoned : std::exception {};

class Loop {
 public:
  Loop(size_t count, const Execution& execution, const char* stage)
      : count_(count), execution_(execution), stage_(stage) {}

  void work(const std::function<void(size_t, int)>& body, int thread, int team) {
    current = this;
    guard([&] {
      for (size_t item = next_++; item < count_; item = next_++) {
        poll();
        body(item, thread);
        ++done_;
      }
    });
    if (execution_.monitor) watch_until_all_finish(team);
    current = nullptr;
  }

  void poll() const {
    if (failed_) throw Abandoned();
    if (execution_.monitor && std::this_thread::get_id() == owner_) execution_.monitor(stage_, done_, count_);
  }

  void finish() const {
    if (error_) std::rethrow_exception(error_);
    poll();
  }

  static inline thread_local const Loop* current = nullptr;

 private:
  template <class Work>
  void guard(const Work& work) {
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  // The owner may run out of items long before the others do, and only it can hear a cancellation.
  void watch_until_all_finish(int team) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (++finished_ == team) all_finished_.notify_one();
    if (std::this_thread::get_id() != owner_) return;
    while (!all_finished_.wait_for(lock, std::chrono::milliseconds(50), [&] { return finished_ == team; })) {
      guard([&] { poll(); });
    }
  }

  const size_t count_;
  const Execution& execution_;
  const char* const stage_;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<size_t> next_{0}, done_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable all_finished_;
  int finished_ = 0;
};

}  // namespace

int available_threads() {
  static const int quota = quota_cores();
  return std::max(1, std::min(quota, permitted_threads()));
}

int Execution::team(size_t count) const {
  constexpr size_t kLargestTeam = 1024;
  if (count <= 1 || Loop::current != nullptr) return 1;
  return static_cast<int>(
      std::min({count, kLargestTeam, static_cast<size_t>(threads > 0 ? threads : available_threads())}));
}

void parallel_for(size_t count, const Execution& execution, const std::function<void(size_t, int)>& body,
                  const char* stage) {
  if (Loop::current != nullptr) {
    for (size_t item = 0; item < count; ++item) {
      checkpoint();
      body(item, 0);
    }
    return;
  }
  Loop loop(count, execution, stage);
  if (const int team = execution.team(count); team == 1) {
    loop.work(body, 0, 1);
  } else {
    run_team(team, [&](int thread, int size) { loop.work(body, thread, size); });
  }
  loop.finish();
}

void checkpoint() {
  if (Loop::current != nullptr) Loop::current->poll();
}

}  // namespace fernery
