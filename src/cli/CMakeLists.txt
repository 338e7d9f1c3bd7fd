# The `tritium` program: one file for each command here, and what they share in frame/.

file(GLOB frame CONFIGURE_DEPENDS frame/*.c)
add_library(tritium_cli_frame STATIC ${frame})
target_link_libraries(tritium_cli_frame PUBLIC tritium_hub)

file(GLOB commands CONFIGURE_DEPENDS *.c bench/*.c)
list(FILTER commands EXCLUDE REGEX "/(serve|chat)[^/]*$")
add_executable(tritium ${commands})
target_link_libraries(tritium PRIVATE tritium_cli_frame)

file(GLOB serve CONFIGURE_DEPENDS serve*.c)
if(TRITIUM_SERVER AND serve)
  target_sources(tritium PRIVATE ${serve})
  target_link_libraries(tritium PRIVATE tritium_server)
  set_property(SOURCE main.c APPEND PROPERTY COMPILE_DEFINITIONS TRITIUM_HAS_SERVER)
endif()

file(GLOB chat CONFIGURE_DEPENDS chat*.c)
if(TRITIUM_CHAT AND chat)
  pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
  target_sources(tritium PRIVATE ${chat})
  target_link_libraries(tritium PRIVATE PkgConfig::EDIT)
  set_property(SOURCE main.c APPEND PROPERTY COMPILE_DEFINITIONS TRITIUM_HAS_CHAT)
endif()
