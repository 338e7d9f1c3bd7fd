verilate(trit_accelerator -GENGINES=4 -GTOKENS=4)
compile_cxx(${CMAKE_CURRENT_SOURCE_DIR}/accelerator.cpp -O2 ${cxx_warnings})
link_cxx_objects(tritium_fpga_objects)
tritium_folder_sources(tritium_core)
