#!/usr/bin/env bash
# Runs the gates on the `amx` set, with a strict C model in place of the tile instructions and SIMDe
# in place of AVX-512. That checks its source, not the machine code that users get.
set -euo pipefail
source tests/full/support/builds.bash

grep -qw avx2 /proc/cpuinfo || skip "the emulation is built on AVX2, which this CPU lacks"
scripts/install-packages libsimde-dev g++

out=$checks/amx model=tests/full/support/amx
mkdir -p "$out"
flags=(-std=c11 -ffp-contract=off -D_GNU_SOURCE -Iinclude -Isrc -Itests -mavx2 -mfma -mf16c)
emulated=(-O1 "${flags[@]}" -isystem "$model" -isystem tests/full/support/simde -Wno-psabi)

emulate avx512vnni floats512
cc "${emulated[@]}" -c src/kernel/x86/amx.c -o "$out/amx.o"
for name in model features; do cc -O3 "${flags[@]}" -c "$model/$name.c" -o "$out/$name.o"; done
cc -O1 "${flags[@]}" -c "$model/test_tiles.c" -o "$out/test_tiles.o"

# link NAME KERNEL OBJECT... The emulated objects come before the library, so the linker never takes
# the real ones. The library may hold the hardware core's C++.
link() {
    local libraries
    read -ra libraries < <(pkg-config --libs libpcre2-8 jansson libxxhash libutf8proc cmocka)
    c++ -o "$out/$1" "${@:2}" "$checks"/simde/{avx512vnni,floats512}.o "$out"/{model,features}.o \
        "$TRITIUM_BUILD"/{tests/exact/libexact_support.a,tests/libtest_support.a,libtritium_core.a} \
        -Wl,--wrap=tri_cpu_features,--wrap=tri_kernels_find,--wrap=tri_system_request_amx \
        "${libraries[@]}" -lm -ldl
}

harness=("$TRITIUM_BUILD"/tests/kernels/CMakeFiles/test_kernels.dir/*.o)
link test_kernels "$out/amx.o" "${harness[@]}"
link test_tiles "$out/amx.o" "$out/test_tiles.o"
for name in test_oracle test_frozen_logits test_same_bits; do
    link $name "$out/amx.o" "$TRITIUM_BUILD/tests/exact/CMakeFiles/$name.dir/$name.c.o"
done

# caught FILE OLD NEW WORDS plants a fault in a copy of the kernel. The harness must fail with WORDS.
caught() {
    local copy=$out/seeded output
    mkdir -p "$copy/kernel/x86"
    cp src/kernel/x86/{amx.c,tiles.h,tile_layout.h} "$copy/kernel/x86"
    local text
    text=$(<"src/kernel/x86/$1")
    [[ $text == *"$2"* ]] || { echo "$1 no longer has '$2'; update this script" && return 1; }
    printf '%s\n' "${text/"$2"/"$3"}" >"$copy/kernel/x86/$1"
    cc -I"$copy" "${emulated[@]}" -c "$copy/kernel/x86/amx.c" -o "$copy/amx.o"
    link seeded/test_kernels "$copy/amx.o" "${harness[@]}"
    ulimit -c 0
    if output=$("$copy/test_kernels" --only model_sized amx 2>&1) || [[ $output != *"$4"* ]]; then
        echo "NOT CAUGHT: '$3' in $1 should have failed with '$4'" && return 1
    fi
    echo "a seeded fault is caught: $(grep -F -m 1 "$4" <<<"$output")"
}

kernels() {
    gate "$out/test_tiles"
    for only in ternary grouped; do
        gate "$out/test_kernels" --only $only --expect "scalar amx" amx
    done
    caught tiles.h "config.lines[CODES_1] = second" "second" "AMX fault: no such tile"
    caught amx.c "load_sums(sums, both);" "zero_sums(both);" "from the kernel for"
}

models() {
    gate "$out/test_frozen_logits" '*/*'
    gate "$out/test_oracle" 'made_models_*'
    gate "$out/test_oracle" 'checkpoints_*'
    gate "$out/test_same_bits" 'tall_*'
}

echo "On a model of the tile instructions:"
both kernels models
