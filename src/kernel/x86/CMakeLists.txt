if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()

tritium_folder_sources(tritium_core)
target_compile_definitions(tritium_core PRIVATE TRITIUM_HAS_X86)

# Only these files may use more than the baseline, and only the table leads to them.
function(instruction_set options)
  set_source_files_properties(${ARGN} TARGET_DIRECTORY tritium_core
                              PROPERTIES COMPILE_OPTIONS "${options}")
endfunction()

set(avx2 -mavx2 -mfma -mf16c)
set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
instruction_set("${avx2}" avx2.c floats256.c)
instruction_set("${avx2};-mavxvnni" avxvnni.c)
instruction_set("${avx512}" avx512bw.c floats512.c)
instruction_set("${avx512};-mavx512vnni" avx512vnni.c)
instruction_set("${avx512};-mgfni;-mamx-tile;-mamx-int8" amx.c)
