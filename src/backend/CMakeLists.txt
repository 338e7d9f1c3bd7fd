tritium_folder_sources(tritium_core cpu)
add_subdirectory(rtl)
add_subdirectory(cuda)
