# A toolchain for x86-64 Windows, on any system: the Clang in Zig, which `pip install ziglang` brings.
# What it links needs no library but Windows' own. It takes the Ninja generator.
if(NOT CMAKE_HOST_WIN32)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR AMD64)
elseif("$ENV{CXX}" MATCHES "[+][+]")  # the user has chosen a clang++ or a g++
  return()
endif()

# It is looked for each time, as pip's build environments come and go.
if(NOT FERNERY_ZIG)
  set(zig_python python)
  if(Python_EXECUTABLE)
    set(zig_python "${Python_EXECUTABLE}")
  endif()
  execute_process(COMMAND "${zig_python}" -X utf8 -c "import ziglang; print(ziglang.__path__[0])"
    OUTPUT_VARIABLE zig_folder OUTPUT_STRIP_TRAILING_WHITESPACE ENCODING UTF8)
  find_program(FERNERY_ZIG zig HINTS "${zig_folder}" REQUIRED)
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FERNERY_ZIG)

# Without a target, Zig makes code for this very processor; with one, it forbids even a pragma the widest registers.
set(zig_flags "--target=x86_64-windows-gnu -Xclang -target-feature -Xclang +evex512")
# Zig builds its own libraries anew for each mode, so CMake's trials use the release's.
string(APPEND zig_flags " -O2 -g0 -fno-sanitize=undefined")
# Python 3.11 defines this only for MSVC.
string(APPEND zig_flags " -DMS_WIN64=")
foreach(language C CXX)
  set(CMAKE_${language}_FLAGS_INIT "${zig_flags}")
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "<CMAKE_COMMAND> -E rm -f <TARGET>" "<CMAKE_AR> ar qcs <TARGET> <OBJECTS>")
endforeach()
set(CMAKE_C_COMPILER "${FERNERY_ZIG}" cc)
set(CMAKE_CXX_COMPILER "${FERNERY_ZIG}" c++)
set(CMAKE_RC_COMPILER "${FERNERY_ZIG}")  # CMake asks for one, though there are no resources
set(CMAKE_AR "${FERNERY_ZIG}" CACHE FILEPATH "")

# Zig has none of these.
set(CMAKE_DISABLE_FIND_PACKAGE_OpenMP ON)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
