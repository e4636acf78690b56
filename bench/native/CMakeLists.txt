cmake_minimum_required(VERSION 3.20...4.0)
project(fernery_timer LANGUAGES CXX)

# An installed library saves building this one, but only if the environment points at it.
unset(fernery_DIR CACHE)
cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST prefixes)
find_package(fernery QUIET NO_DEFAULT_PATH PATHS ${prefixes})
if(NOT fernery_FOUND)
  add_subdirectory(../.. fernery)
endif()
add_executable(timer timer.cpp)
target_include_directories(timer PRIVATE ../../cpp/examples)
target_link_libraries(timer PRIVATE fernery::fernery)
