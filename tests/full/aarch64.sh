#!/usr/bin/env bash
# Cross-compiles for 64-bit ARM, and runs the gates under qemu as a Raspberry Pi 4's core, which
# lacks the dot product of bytes, as a Pi 5's, which has it, and as one with i8mm. Without --all, only a
# few of the frozen hashes, which are slow to emulate.
set -euo pipefail
source tests/full/support/builds.bash

command -v apt-get >/dev/null || skip "the ARM libraries come from Debian's packages"
[[ $(uname -m) == x86_64 ]] || skip "this check cross-compiles from x86-64"
scripts/install-packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# The arm64 libraries are unpacked beside the build, which leaves this machine's packages alone.
root=$checks/arm64-root
libraries=$root/usr/lib/aarch64-linux-gnu
packages=(libpcre2-dev libpcre2-8-0 libjansson-dev libjansson4 libxxhash-dev libxxhash0
    libutf8proc-dev libutf8proc2 libcmocka-dev libcmocka0)
if [[ $(cat "$root/complete" 2>/dev/null) != "${packages[*]}" ]]; then
    rm -rf "$root"
    mkdir -p "$root/apt/lists/partial"
    touch "$root/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "APT::Sandbox::User=$(id -un)" -o "Dir::State::Lists=$root/apt/lists"
        -o "Dir::State::status=$root/apt/status" -o "Dir::Cache=$root/apt")
    "${apt[@]}" update || echo "Some package lists did not arrive; trying the others"
    (cd "$root/apt" && "${apt[@]}" download "${packages[@]}")
    for package in "$root"/apt/*.deb; do dpkg-deb --extract "$package" "$root"; done
    rm -r "$root/apt"
    echo "${packages[*]}" >"$root/complete"
fi

export PKG_CONFIG_LIBDIR=$libraries/pkgconfig PKG_CONFIG_SYSROOT_DIR=$root
configure aarch64 --toolchain cmake/aarch64-linux-gnu.cmake "${core_only[@]}"
compile aarch64 tritium test_kernels test_oracle test_same_bits test_frozen_logits test_float \
    test_elementary test_pool one_product

export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
tests=$checks/aarch64/tests

# Every feature but two that are slow to emulate, and that the kernels do not use.
newest=(qemu-aarch64 -cpu "max,sve=off,pauth=off")

# The emulator logs each instruction that it executes. Says nothing of time.
count_instructions() {
    local one_by_one=-singlestep
    [[ $(qemu-aarch64 -h) == *one-insn-per-tb* ]] && one_by_one=-one-insn-per-tb
    "${newest[@]}" "$one_by_one" -d nochain,exec "$tests/one_product" "$@" \
        2>&1 >/dev/null | grep -c '^Trace'
}

# instructions_per_beat SET TOKENS GROUP LIMIT, where a GROUP of 0 is one scale for the matrix
instructions_per_beat() {
    local beats with without
    beats=$("${newest[@]}" "$tests/one_product" "$1" "$2" "$3")
    with=$(count_instructions "$1" "$2" "$3")
    without=$(count_instructions "$1" 0 "$3")
    at_most "$1, batch of $2, group $3: instructions a beat and token" \
        "$(awk "BEGIN { printf \"%.1f\", ($with - $without) / $beats }")" "$4"
}

models=('tiny/* intmlp f16' 'bonsai/qwen3/Q2_0*' 'bonsai/qwen35/PTQ1_0* f16') # one of each kind
[[ ${1:-} == --all ]] && models=('*/*')

# hashes EMULATOR...
hashes() {
    for pattern in "${models[@]}"; do gate "$@" "$tests/test_frozen_logits" "$pattern"; done
}

pi4() {
    local cpu=(qemu-aarch64 -cpu cortex-a72)
    gate "${cpu[@]}" "$tests/test_kernels" --thin 3 --expect "scalar bitserial neon"
    hashes "${cpu[@]}"
    gate "${cpu[@]}" "$tests/test_same_bits" 'threads_*' narrow
    gate "${cpu[@]}" "$tests/test_same_bits" 'several_*' hybrid
    gate "${cpu[@]}" "$tests/test_same_bits" 'batch_*' q8
    for name in float elementary pool; do gate "${cpu[@]}" "$tests/test_$name"; done
    check_program neon neondot "${cpu[@]}" "$checks/aarch64/tritium"
    instructions_per_beat neon 1 0 21
    instructions_per_beat neon 48 0 14
    instructions_per_beat neondot 1 0 15.5
    instructions_per_beat neondot 48 0 6.7
    instructions_per_beat neon 1 128 22.5
    instructions_per_beat neon 48 128 15.5
    instructions_per_beat neondot 1 128 19.5
    instructions_per_beat neondot 4 128 12
    instructions_per_beat neondot 48 128 7.7
}

pi5() {
    local cpu=(qemu-aarch64 -cpu cortex-a76)
    gate "${cpu[@]}" "$tests/test_kernels" --thin 2 --expect "scalar neondot" neondot
    hashes "${cpu[@]}"
    gate "${cpu[@]}" "$tests/test_oracle" 'made_*'
    gate "${cpu[@]}" "$tests/test_same_bits" 'prompts_*' narrow
    check_program neondot i8mm "${cpu[@]}" "$checks/aarch64/tritium"
}

# Only the products of many tokens differ from neondot's.
matrices() {
    for only in ternary grouped; do
        gate "${newest[@]}" "$tests/test_kernels" --only $only --thin 2 --expect "scalar i8mm" i8mm
    done
    hashes "${newest[@]}"
    check_program i8mm avx2 "${newest[@]}" "$checks/aarch64/tritium"
    instructions_per_beat i8mm 48 0 4.1
    instructions_per_beat i8mm 48 128 5.0
}

both pi4 pi5
matrices
