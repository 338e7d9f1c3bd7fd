#!/usr/bin/env bash
# Runs `make deb` as a newcomer would, in a root of Debian 13, with warnings as errors. That user already
# has another flavour of libcurl, and must keep it.
set -euo pipefail
source tests/full/support/root.bash

make_root trixie make,libcurl4-gnutls-dev
copy_checkout source
list_packages >before

inside make -C source deb CMAKE_FLAGS=-DTRITIUM_WERROR=ON >log 2>&1 ||
    { grep -v '^\[' log && exit 1; }
inside gcc --version | sed -n 1p
inside dpkg --install source/build/tritium_*.deb >/dev/null
converts_and_runs "the .deb" inside tritium

# make-guile conflicts with make.
if inside source/scripts/install-packages make-guile 2>refusal; then exit 1; fi
grep -q 'Packages need to be removed' refusal

list_packages | comm -23 before - | diff /dev/null -
echo "ok: no package was removed"
