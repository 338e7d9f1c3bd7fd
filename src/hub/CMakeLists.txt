# The cache of converted models. Only remote/ touches the network.

add_library(tritium_hub STATIC)
tritium_folder_sources(tritium_hub)
target_link_libraries(tritium_hub PUBLIC tritium_core)

if(TRITIUM_HUB)
  pkg_check_modules(REMOTE REQUIRED IMPORTED_TARGET libcurl nettle)
  file(GLOB remote CONFIGURE_DEPENDS remote/*.c)
  target_sources(tritium_hub PRIVATE ${remote})
  target_link_libraries(tritium_hub PRIVATE PkgConfig::REMOTE)
  target_compile_definitions(tritium_hub PRIVATE TRITIUM_HAS_HUB)
endif()

# A cached model is converted again when the converter has changed. The converter is identified by
# a digest of its sources, so there is no version number to forget.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB converter CONFIGURE_DEPENDS
     ${src}/base/*.[ch] ${src}/convert/*.[ch] ${src}/convert/*/*.[ch] ${src}/format/*.[ch]
     ${src}/text/*.[ch] ${src}/text/tokenizer/*.[ch] ${src}/text/tokenizer/compile/*.[ch]
     ${src}/text/chat/*.[ch] ${src}/text/jinja/*.[ch] ${src}/kernel/kernel.h
     ${src}/model/config* ${src}/model/defaults* ${src}/model/family* ${src}/model/screen/*)
add_custom_command(
  OUTPUT converter_digest.c
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${converter}" -P ${CMAKE_CURRENT_SOURCE_DIR}/Digest.cmake
  DEPENDS ${converter} Digest.cmake
  VERBATIM)
target_sources(tritium_hub PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/converter_digest.c)
