# The shared library, and what is installed: on a system, in a .deb, or in the Python wheel.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(tritium_shared SHARED $<TARGET_OBJECTS:tritium_core>)
target_link_libraries(tritium_shared PRIVATE tritium_core) # for the libraries that it needs
target_include_directories(tritium_shared
  INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(tritium_shared PROPERTIES OUTPUT_NAME tritium EXPORT_NAME tritium)
if(NOT APPLE)
  set(exports ${PROJECT_SOURCE_DIR}/packaging/exports.map)
  target_link_options(tritium_shared PRIVATE LINKER:--version-script=${exports})
  set_target_properties(tritium_shared PROPERTIES LINK_DEPENDS ${exports})
endif()

if(SKBUILD)
  install(TARGETS tritium_shared tritium DESTINATION tritium/_native)
  install(FILES include/tritium.h DESTINATION tritium/_native/include)
  return()
endif()

# Structs carry their size and functions are only ever added, so the soname has no reason to change.
set_target_properties(tritium_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
install(TARGETS tritium)
install(TARGETS tritium_shared EXPORT tritium)
install(FILES include/tritium.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ examples TYPE DOC)

if(TRITIUM_SERVER AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  install(FILES packaging/tritium.service DESTINATION lib/systemd/system)
endif()

# Both kinds of package file find the prefix from their own place, so an installation can be moved.
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tritium)
install(EXPORT tritium NAMESPACE tritium:: FILE tritiumConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(tritiumConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tritiumConfigVersion.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH prefix_from_pkgconfig
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/tritium.pc.in tritium.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tritium.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The program writes its own manual and completion, so a cross build needs an emulator for them.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(OUTPUT tritium.1 tritium.bash DEPENDS tritium
    COMMAND tritium help --man > tritium.1
    COMMAND tritium completion bash > tritium.bash)
  add_custom_target(tritium_manual ALL DEPENDS tritium.1 tritium.bash)
  install(FILES ${PROJECT_BINARY_DIR}/tritium.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/tritium.bash RENAME tritium
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

include(packaging/Debian.cmake)
