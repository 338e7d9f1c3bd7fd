#!/usr/bin/env bash
# Cross-compiles for Windows with MinGW, and runs the frozen hashes, the tests of src/os, the DLL
# and the program under Wine.
set -euo pipefail
source tests/full/support/builds.bash

command -v apt-get >/dev/null || skip "MinGW and Wine come from Debian's packages"
command -v micromamba >/dev/null || skip "PCRE2 for Windows is installed with micromamba"
[[ $(uname -m) == x86_64 ]] || skip "Wine needs an x86-64 CPU"
scripts/install-packages test wine wine64

out=$checks/windows
TARGETS="tritium tritium_shared generate test_frozen_logits test_fma test_os test_pool" \
    scripts/build-windows "$out" -DTRITIUM_TESTS=ON -DTRITIUM_WERROR=ON

# A misaligned spill faults only at some depths of the stack, so a run may not show one.
if x86_64-w64-mingw32-objdump -d "$out/tritium.exe" | grep -E 'vmov(dqa|ap[sd]).*%[yz]mm' | grep -F '('; then
    echo "These moves need an alignment that the stack does not have."
    exit 1
fi

export WINEPREFIX=$checks/wine WINEPATH=$out WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe="
mkdir -p "$WINEPREFIX"
wineserver --persistent # this prefix's own, which spares each program Wine's start
trap 'wineserver --kill' EXIT
wine wineboot >/dev/null 2>&1 </dev/null

# cmocka ends its lines as Windows does.
windows_gate() {
    (cd "$out" && gate wine "$@") | tr -d '\r'
}

windows_gate tests/test_frozen_logits.exe '* f??'
windows_gate test_fma.exe
windows_gate tests/test_os.exe
windows_gate tests/test_pool.exe
WINDOWS_BUILD=$out "$(scripts/python-env tests/requirements.txt)/python" -m pytest tests/windows
