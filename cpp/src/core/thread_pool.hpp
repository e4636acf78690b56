// What team.hpp offers, from the standard library and the operating system alone.
#pragma once

#include <functional>

namespace fernery::thread_pool {

int permitted_threads();
void run_team(int size, const std::function<void(int thread, int team)>& work);

}  // namespace fernery::thread_pool
