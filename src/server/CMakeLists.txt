if(NOT TRITIUM_SERVER)
  return()
endif()

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
pkg_check_modules(MD4C REQUIRED IMPORTED_TARGET md4c>=0.4.8)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

# The chat page is built into the program: page/chat.js becomes tri_page_chat_js, and so on.
set(page_source "#include \"server/page.h\"\n")
foreach(file index.html chat.css chat.js icon.svg)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
  file(READ page/${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(MAKE_C_IDENTIFIER ${file} name)
  string(APPEND page_source
    "static const unsigned char ${name}[] = {${bytes}};\n"
    "const tri_span tri_page_${name} = {(const char *)${name}, sizeof ${name}};\n")
endforeach()
file(CONFIGURE OUTPUT page.c CONTENT "${page_source}")

add_library(tritium_server STATIC ${CMAKE_CURRENT_BINARY_DIR}/page.c)
tritium_folder_sources(tritium_server
  anthropic
  ollama
  openai
  request
  responses
)
target_link_libraries(tritium_server
  PUBLIC tritium_core
  PRIVATE PkgConfig::MICROHTTPD PkgConfig::MD4C PkgConfig::ZLIB)
