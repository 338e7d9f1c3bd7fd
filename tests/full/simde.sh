#!/usr/bin/env bash
# Runs the harness on the x86 kernels that a CPU may lack and qemu cannot run, with SIMDe in place
# of their instructions. That checks their source, not the machine code that users get.
set -euo pipefail
source tests/full/support/builds.bash

grep -qw avx2 /proc/cpuinfo || skip "the emulation is built on AVX2, which this CPU lacks"
scripts/install-packages libsimde-dev

out=$checks/simde
emulate avx512vnni floats512 avx512bw avxvnni

# These objects come before the library's, so the linker never takes the real ones.
cc -std=c11 -O1 -ffp-contract=off -D_GNU_SOURCE -Iinclude -Isrc -Itests tests/kernels/*.c \
    tests/support/check.c tests/full/support/simde/features.c "$out"/*.o \
    "$TRITIUM_BUILD/libtritium_core.a" -Wl,--wrap=tri_cpu_features -lcmocka -lm -o "$out/test_kernels"

echo "Emulated through SIMDe:"
sets=(avxvnni avx512bw avx512vnni avx512zen)
gate "$out/test_kernels" --expect "scalar ${sets[*]}" "${sets[@]}"
