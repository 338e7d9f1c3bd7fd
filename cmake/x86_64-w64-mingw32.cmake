# Cross-compiles for 64-bit Windows with MinGW. PKG_CONFIG_LIBDIR says where the libraries are;
# scripts/build-windows gathers them.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
