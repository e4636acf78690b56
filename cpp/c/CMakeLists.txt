# The shared library behind <fernery/fernery.h>. It holds the static one, and exports nothing but that header's functions.
add_library(fernery_c SHARED border.cpp handles.cpp input.cpp tasks.cpp)
add_library(fernery::c ALIAS fernery_c)
fernery_configure(fernery_c)
target_compile_definitions(fernery_c PRIVATE FERNERY_VERSION="${PROJECT_VERSION}")
target_include_directories(fernery_c INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(fernery_c PRIVATE fernery)
set_target_properties(fernery_c PROPERTIES EXPORT_NAME c DISABLE_PRECOMPILE_HEADERS ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Hidden visibility is not enough, since the standard library makes its templates visible.
if(WIN32)
  set_target_properties(fernery_c PROPERTIES PREFIX "") # only what is marked dllexport leaves a DLL
elseif(APPLE)
  target_link_options(fernery_c PRIVATE "LINKER:-exported_symbols_list,${CMAKE_CURRENT_SOURCE_DIR}/exports.txt")
else()
  target_link_options(fernery_c PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  # Idle threads outlive a call, so their code must stay when a host program closes the library.
  target_link_options(fernery_c PRIVATE "LINKER:-z,nodelete")
endif()

if(FERNERY_PYTHON)
  set_target_properties(fernery_c PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  # It has an export set of its own, which a project with no C++ compiler can load.
  install(TARGETS fernery_c EXPORT fernery-c-targets)
  install(EXPORT fernery-c-targets NAMESPACE fernery:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/fernery)
endif()
