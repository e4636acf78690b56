# The module `_hooks`, through which tests reach kernels that Python never calls. It holds its own copy of the library:
# the one being built, with FERNERY_TEST_HOOKS, or else an installed one.
cmake_minimum_required(VERSION 3.20...4.0)
project(fernery_hooks LANGUAGES CXX)

if(NOT TARGET fernery::fernery)
  find_package(fernery REQUIRED)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
endif()

file(GLOB hooks CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_hooks NO_EXTRAS ${hooks})
target_include_directories(_hooks PRIVATE ../../cpp/bindings ../../cpp/src)
target_compile_options(_hooks PRIVATE -O0 -ffp-contract=off -Wall -Wextra)
target_precompile_headers(_hooks PRIVATE <pybind11/numpy.h> <pybind11/pybind11.h> <pybind11/stl.h>)
target_link_libraries(_hooks PRIVATE fernery::fernery)
install(TARGETS _hooks LIBRARY DESTINATION fernery)
