# The `tritium` program: one file for each command here, with the parts of a large one in a folder
# of its name, and what they share in frame/.

file(GLOB frame CONFIGURE_DEPENDS frame/*.c)
add_library(tritium_cli_frame STATIC ${frame})
target_link_libraries(tritium_cli_frame PUBLIC tritium_hub)

file(GLOB commands CONFIGURE_DEPENDS *.c bench/*.c)
list(FILTER commands EXCLUDE REGEX "/(serve|batch|chat)\\.c$")
add_executable(tritium ${commands})
target_link_libraries(tritium PRIVATE tritium_cli_frame)

if(TRITIUM_SERVER)
  target_sources(tritium PRIVATE batch.c serve.c serve/model.c)
  target_link_libraries(tritium PRIVATE tritium_server)
  set_property(SOURCE main.c APPEND PROPERTY COMPILE_DEFINITIONS TRITIUM_HAS_SERVER)
endif()

if(TRITIUM_CHAT)
  pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
  file(GLOB chat CONFIGURE_DEPENDS chat.c chat/*.c)
  target_sources(tritium PRIVATE ${chat})
  target_link_libraries(tritium PRIVATE PkgConfig::EDIT)
  set_property(SOURCE main.c APPEND PROPERTY COMPILE_DEFINITIONS TRITIUM_HAS_CHAT)
endif()
