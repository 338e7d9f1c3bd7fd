# `cpack` in the build folder makes one .deb with everything that `make install` installs.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Tritium authors" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runtime for ternary language models (BitNet, Bonsai)")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The tritium command converts and runs models, chats, and embeds texts.\n\
It serves the APIs of OpenAI, Anthropic and Ollama.\n\
It comes with the C library, its header, and pkg-config and CMake files.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON) # read from the binaries, so the list cannot go stale
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
if(TRITIUM_SERVER)
  file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/*)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
endif()

include(CPack)
