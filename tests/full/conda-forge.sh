#!/usr/bin/env bash
# usage: conda-forge.sh [clang|gcc]
# Builds with conda-forge's newest compiler, CMake and libraries. There must be no warning, and the
# gates must give the same bits from this other compiler.
set -euo pipefail
source tests/full/support/builds.bash
compiler=${1:-clang}
name=conda-forge-$compiler

command -v micromamba >/dev/null || skip "the compiler and the libraries are installed with micromamba"
scripts/install-packages build test

# No version is pinned. Delete the build folder to get newer ones.
prefix=$checks/$name-prefix
packages=("$compiler" cmake pcre2 jansson xxhash libutf8proc libcurl nettle libmicrohttpd zlib libedit
    cmocka)
if [[ $(cat "$prefix/complete" 2>/dev/null) != "${packages[*]}" ]]; then
    rm -rf "$prefix" "${checks:?}/$name"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "${packages[@]}"
    echo "${packages[*]}" >"$prefix/complete"
fi

# conda-forge has no md4c, so that and the C library are the system's.
native=$(cc -print-multiarch)
flags="--sysroot=/ -B/usr/lib/$native -idirafter /usr/include/$native -isystem $prefix/include"
gates=(test_kernels test_oracle test_same_bits test_frozen_logits test_float test_elementary)
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
PATH=$prefix/bin:$PATH configure "$name" -DCMAKE_C_COMPILER="$compiler" -DCMAKE_C_FLAGS="$flags"
compile "$name" -k 0 tritium text_driver "${gates[@]}"
"$prefix/bin/$compiler" --version | sed -n 1p

loaded=$(ldd "$checks/$name/tritium")
for library in lib{pcre2-8,jansson,xxhash,utf8proc,curl,nettle,microhttpd,z,edit}; do
    grep -q "$library\.so.* => $prefix/" <<<"$loaded" ||
        { echo "$library is not conda-forge's" && exit 1; }
done

for program in "${gates[@]}"; do gate "$checks/$name/tests/$program"; done

# The parts of the program that use those libraries.
TRITIUM_BUILD=$checks/$name "$(scripts/python-env tests/requirements.txt)/python" -m pytest \
    tests/cli/test_{pull,chat_input,tokenizer}.py tests/server/test_completions.py
