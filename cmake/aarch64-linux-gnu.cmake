# Cross-compiles for 64-bit ARM with Debian's gcc. PKG_CONFIG_LIBDIR and PKG_CONFIG_SYSROOT_DIR say
# where that architecture's libraries are.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
