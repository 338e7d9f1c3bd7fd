# This folder holds the interfaces and the code that is the same everywhere. Each subfolder is one
# family of systems, one system or one processor, and a build takes those that describe its target.

if(WIN32)
  set(platform windows)
elseif(APPLE)
  set(platform posix macos)
elseif(CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  set(platform posix linux)
else()
  message(FATAL_ERROR "src/os has no folder for ${CMAKE_SYSTEM_NAME}; see docs/portability.md")
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND platform x86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" AND NOT WIN32)
  list(APPEND platform arm)
else()
  list(APPEND platform generic)
endif()

tritium_folder_sources(tritium_core ${platform})

if(APPLE)
  target_link_libraries(tritium_core PUBLIC iconv)
elseif(NOT WIN32)
  find_package(Iconv REQUIRED) # in the C library, unless GNU libiconv's header comes first
  target_link_libraries(tritium_core PUBLIC Iconv::Iconv)
endif()

if(WIN32)
  target_compile_definitions(tritium_core PRIVATE _WIN32_WINNT=0x0A00) # Windows 10

  # MinGW's isnan and isfinite warn of a narrowing in the branch that they do not take.
  target_compile_options(tritium_core PUBLIC -Wno-float-conversion)

  # gcc spills AVX registers with aligned moves, but cannot align a stack on Windows (its bug 54412).
  target_compile_options(tritium_core PRIVATE $<$<C_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)

  # Programs get UTF-8 as their code page, and Linux's size of stack. The library needs neither.
  add_library(tritium_manifest OBJECT windows/program.rc)
  target_include_directories(tritium_manifest PRIVATE windows)
  add_dependencies(tritium_core tritium_manifest)
  set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  target_sources(tritium_core INTERFACE $<${is_program}:$<TARGET_OBJECTS:tritium_manifest>>)
  target_link_options(tritium_core INTERFACE -static-libgcc $<${is_program}:LINKER:--stack,0x800000>)
endif()
