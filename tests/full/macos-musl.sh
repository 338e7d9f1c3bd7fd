#!/usr/bin/env bash
# Compiles the library and the program for macOS and for musl, against the C library headers that
# zig carries. The other libraries are not at hand for those systems, so nothing is linked or run.
set -euo pipefail
source tests/full/support/builds.bash

command -v dpkg-query >/dev/null || skip "the other libraries' headers come from Debian's packages"
scripts/install-packages build test llvm-14
zig=$("$(scripts/python-env tests/install/zig-requirements.txt)/python" -c \
    'import ziglang; print(ziglang.__path__[0])')

# The libraries' headers get a folder of their own, so that glibc's cannot be found beside them.
headers=$checks/library-headers
native=/usr/include/$(cc -print-multiarch)
mkdir -p "$headers"
ln -sf -t "$headers" "$native/curl" /usr/include/{nettle,editline} \
    /usr/include/{pcre2,jansson,jansson_config,xxhash,utf8proc,microhttpd,md4c,zlib,zconf,histedit}.h
export PKG_CONFIG_SYSTEM_INCLUDE_PATH=/usr/include:$native

# own_symbols NAME NM_OPTION
own_symbols() {
    find "$checks/$1" -name '*.c.o' -exec llvm-nm-14 --extern-only --just-symbol-name "$2" {} + |
        grep -E '^_?tri(tium)?_' | sort -u
}

# compile_for TARGET CMAKE_SYSTEM_NAME HEADER_FOLDER...
# `zig clang` is the plain compiler. `zig cc` would choose the folders, but misreads ARM's -march.
compile_for() {
    local objects undefined flags="--target=$1 -nostdinc -isystem $zig/lib/include -isystem $headers"
    for folder in "${@:3}"; do flags+=" -isystem $zig/lib/libc/include/$folder"; done
    CC="$zig/zig clang" configure "$1" -DCMAKE_C_FLAGS="$flags" \
        -DCMAKE_SYSTEM_NAME="$2" -DCMAKE_SYSTEM_PROCESSOR="${1%%-*}" -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_INSTALL_NAME_TOOL=true -DTRITIUM_TESTS=OFF
    mapfile -t objects < <(ninja -C "$checks/$1" -t targets all | sed -n 's/\.c\.o: .*/.c.o/p')
    compile "$1" -k 0 "${objects[@]}"

    # What a linker would say: the system's folder in src/os must define all that the rest calls.
    own_symbols "$1" --defined-only >"$checks/$1/defined"
    undefined=$(own_symbols "$1" --undefined-only | comm -23 - "$checks/$1/defined")
    [[ -z $undefined ]] || { echo "$1 lacks: $undefined" && return 1; }
    echo "$1: ${#objects[@]} files compiled with no warning"
}

compile_for arm64-apple-macos13 Darwin any-darwin-any
compile_for x86_64-linux-musl Linux x86_64-linux-musl generic-musl x86-linux-any any-linux-any
