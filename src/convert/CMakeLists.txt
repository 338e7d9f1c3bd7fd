file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
target_sources(tritium_core PRIVATE ${sources})
