if(NOT TRITIUM_SERVER)
  return()
endif()

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
pkg_check_modules(MD4C REQUIRED IMPORTED_TARGET md4c>=0.4.8)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

# The chat page is built into the program, as the list tri_page_files.
set(page_type.css "text/css; charset=utf-8")
set(page_type.html "text/html; charset=utf-8")
set(page_type.js "text/javascript; charset=utf-8")
set(page_type.svg "image/svg+xml")
file(GLOB page_files CONFIGURE_DEPENDS
  page/web/*.css page/web/*.html page/web/*.js page/web/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
foreach(file IN LISTS page_files)
  get_filename_component(name ${file} NAME)
  get_filename_component(extension ${file} LAST_EXT)
  string(MAKE_C_IDENTIFIER ${name} array)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND page_arrays "static const unsigned char ${array}[] = {${bytes}};\n")
  string(APPEND page_rows
    "{\"/${name}\", \"${page_type${extension}}\", {(const char *)${array}, sizeof ${array}}},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.c CONTENT [[
#include "server/page/page.h"
@page_arrays@
const tri_page_file tri_page_files[] = {@page_rows@ {0}};
]])

add_library(tritium_server STATIC ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)
tritium_folder_sources(tritium_server
  anthropic
  batch
  ollama
  openai
  page
  request
  responses
)
target_link_libraries(tritium_server
  PUBLIC tritium_core
  PRIVATE PkgConfig::MICROHTTPD PkgConfig::MD4C PkgConfig::ZLIB)
