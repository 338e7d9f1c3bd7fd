# Flags for all of the project's C. Instruction sets are enabled file by file, in src/kernel.

# Ask the compiler: under 32-bit Raspberry Pi OS, the kernel still calls the processor aarch64.
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "Tritium needs a 64-bit system; this one builds 32-bit programs.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)

# The same bits everywhere: the compiler may neither fuse nor reorder floating-point operations.
set(c_flags -fno-fast-math -ffp-contract=off -fno-math-errno)
list(APPEND c_flags -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wformat=2 -Wundef
     -Wstrict-prototypes -Wmissing-prototypes)
if(TRITIUM_WERROR)
  list(APPEND c_flags -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")

if(TRITIUM_SANITIZE)
  set(sanitize -fsanitize=${TRITIUM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize}>")
  add_link_options(${sanitize})
  add_compile_definitions(TRITIUM_SANITIZED)
endif()

# Adds to a target the C files of the calling folder, and of any subfolders that are listed.
function(tritium_folder_sources target)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE subfolders)
  file(GLOB sources CONFIGURE_DEPENDS *.c ${subfolders})
  target_sources(${target} PRIVATE ${sources})
endfunction()
