tritium_folder_sources(tritium_core scalar bitserial)
add_subdirectory(x86)
add_subdirectory(arm)
