# nvcc compiles the kernels to an image that is embedded as data. Nothing links against CUDA: the
# driver is loaded when the backend is asked for.

if(NOT TRITIUM_CUDA OR (TRITIUM_CUDA STREQUAL "AUTO" AND (CMAKE_CROSSCOMPILING OR TRITIUM_SANITIZE)))
  return()
endif()

set(TRITIUM_NVCC_FLAGS
    "-gencode=arch=compute_75,code=sm_75;-gencode=arch=compute_80,code=[sm_80,sm_90,compute_80]"
    CACHE STRING "The GPUs to compile for; later ones compile the PTX when they load it")

find_program(TRITIUM_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(TRITIUM_NVCC)
  file(REAL_PATH ${TRITIUM_NVCC} tools)
  get_filename_component(tools ${tools} DIRECTORY)
  find_program(TRITIUM_BIN2C bin2c HINTS ${tools})
  find_path(TRITIUM_CUDA_INCLUDE cuda.h HINTS ${tools}/../include
            ${tools}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
endif()

# The same bits everywhere: nothing is contracted, approximated or flushed to zero.
set(TRITIUM_NVCC_NUMERICS --fmad=false --prec-div=true --prec-sqrt=true --ftz=false CACHE INTERNAL "")
set(nvcc ${TRITIUM_NVCC} ${TRITIUM_NVCC_FLAGS} ${TRITIUM_NVCC_NUMERICS} -std=c++17
         -I${PROJECT_SOURCE_DIR}/src)

# A toolkit that is too old, or that rejects the host compiler, must not break a default build. One
# that is older than the C library fails only when it compiles, on the declarations in math.h.
set(problem "nvcc, bin2c or cuda.h was not found")
if(TRITIUM_NVCC AND TRITIUM_BIN2C AND TRITIUM_CUDA_INCLUDE AND NOT TRITIUM_NVCC_WORKS)
  set(trial ${CMAKE_CURRENT_BINARY_DIR}/trial)
  file(WRITE ${trial}.cu "#include <math.h>\n__global__ void trial(const __grid_constant__ int) {}\n")
  execute_process(COMMAND ${nvcc} --fatbin -o ${trial}.fatbin ${trial}.cu
                  RESULT_VARIABLE failed ERROR_VARIABLE problem OUTPUT_QUIET)
  if(NOT failed)
    set(TRITIUM_NVCC_WORKS ON CACHE INTERNAL "")
  endif()
endif()
if(NOT TRITIUM_NVCC_WORKS)
  if(NOT TRITIUM_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "TRITIUM_CUDA is ON, but: ${problem}")
  endif()
  message(STATUS "Building without the CUDA backend: ${problem}")
  return()
endif()

if(TRITIUM_WERROR)
  list(APPEND nvcc --Werror all-warnings)
endif()
set(image ${CMAKE_CURRENT_BINARY_DIR}/image.c)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
set(shared base/elementary.c base/float.h format/beat.h format/w2a8_layout.h)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/src/)
# The PTX is kept, for the tests to read.
add_custom_command(OUTPUT ${image}
  COMMAND ${nvcc} --keep --fatbin -o kernels.fatbin ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.cu
  COMMAND ${TRITIUM_BIN2C} --const --type longlong --name tri_cuda_image kernels.fatbin > ${image}
  DEPENDS ${kernels} ${shared}
  COMMENT "Compiling the CUDA kernels" VERBATIM)
add_library(tritium_cuda_image OBJECT ${image})

tritium_folder_sources(tritium_core)
target_sources(tritium_core PRIVATE $<TARGET_OBJECTS:tritium_cuda_image>)
set_source_files_properties(device.c TARGET_DIRECTORY tritium_core
                            PROPERTIES COMPILE_OPTIONS "-isystem;${TRITIUM_CUDA_INCLUDE}")
target_compile_definitions(tritium_core PUBLIC TRITIUM_HAS_CUDA)
