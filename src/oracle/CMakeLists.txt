tritium_folder_sources(tritium_core)

# At -O2 the compiler leaves the plain integer loops scalar, and `verify --exact` takes minutes.
set_source_files_properties(oracle.c TARGET_DIRECTORY tritium_core PROPERTIES COMPILE_OPTIONS -O3)
