#!/usr/bin/env bash
# Runs the main build under qemu as a CPU without AVX, and as one with AVX2 and nothing newer. An
# instruction that leaks out of its kernel set stops the emulator.
set -euo pipefail
source tests/full/support/builds.bash

[[ $(uname -m) == x86_64 ]] || skip "the main build is not for x86-64"
scripts/install-packages qemu-user
tests=$TRITIUM_BUILD/tests

without_avx() {
    local cpu=(qemu-x86_64 -cpu core2duo)
    gate "${cpu[@]}" "$tests/test_kernels" --thin 20 --expect "scalar bitserial"
    gate "${cpu[@]}" "$tests/test_frozen_logits" 'tiny/* intmlp f16'
    check_program bitserial avx2 "${cpu[@]}" "$TRITIUM_BUILD/tritium"
}

with_avx2() {
    local cpu=(qemu-x86_64 -cpu "Nehalem,+xsave,+avx,+avx2,+fma,+f16c")
    # qemu 7.2 reads 32 bytes for the 16 of vcvtdq2pd's operand.
    gate "${cpu[@]}" "$tests/test_kernels" --thin 4 --unguarded --expect "scalar bitserial avx2"
    gate "${cpu[@]}" "$tests/test_frozen_logits" '* f??'
    check_program avx2 avx512bw "${cpu[@]}" "$TRITIUM_BUILD/tritium"
}

both without_avx with_avx2
