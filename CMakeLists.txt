cmake_minimum_required(VERSION 3.22)

file(STRINGS include/tritium.h version REGEX "define TRITIUM_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(tritium VERSION ${version} LANGUAGES C
        DESCRIPTION "A runtime for ternary language models")

option(TRITIUM_HUB "Download models from the Hugging Face hub (needs libcurl and Nettle)" ON)
option(TRITIUM_SERVER "Build `serve` and `batch` (needs libmicrohttpd, md4c and zlib)" ON)
option(TRITIUM_CHAT "Build `tritium chat` (needs libedit)" ON)
option(TRITIUM_TESTS "Build the tests (needs cmocka)" OFF)
option(TRITIUM_WERROR "Treat warnings as errors" OFF)
set(TRITIUM_RTL AUTO CACHE STRING "The simulated hardware core (needs Verilator): AUTO, ON or OFF")
set(TRITIUM_CUDA AUTO CACHE STRING "The CUDA backend (needs nvcc): AUTO, ON or OFF")
set(TRITIUM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/Compiler.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libpcre2-8 jansson libxxhash libutf8proc)

# The library's code, compiled once. The program and the tests link it whole, internals included;
# the shared library exports only tritium.h.
add_library(tritium_core STATIC)
target_include_directories(tritium_core PUBLIC include src)
target_link_libraries(tritium_core PUBLIC PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})

# A folder may use those before it, never those after.
foreach(folder base os format kernel cache backend text model oracle generate convert hub server cli)
  add_subdirectory(src/${folder})
endforeach()

include(cmake/Install.cmake)

if(TRITIUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
