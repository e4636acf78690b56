# The tests' C programs, as a project that enables no C++ and links the installed library.
cmake_minimum_required(VERSION 3.20...4.0)
project(fernery_c_tests LANGUAGES C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
find_package(fernery REQUIRED)

foreach(source answers.c misuse.c ../../cpp/examples/from_c.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -Wall -Wextra -pedantic-errors)
  target_link_libraries(${name} PRIVATE fernery::c)
endforeach()

# Windows looks for the library beside a program, and so does the test of what it exports.
add_custom_command(TARGET answers POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:fernery::c> .)
