tritium_folder_sources(tritium_core)
add_subdirectory(rtl)
add_subdirectory(cuda)
