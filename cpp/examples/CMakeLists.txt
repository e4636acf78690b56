# Programs that link the installed library:
#   cmake -S cpp/examples -B examples -DCMAKE_PREFIX_PATH=<where fernery is installed>
cmake_minimum_required(VERSION 3.20...4.0)
project(fernery_examples LANGUAGES C CXX)

find_package(fernery REQUIRED)

file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS examples)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fernery::fernery)
endforeach()

add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE fernery::c)
