#!/usr/bin/env bash
# A token each of 2B4T's and Bonsai-2-2B's shape on the simulated accelerator, with random weights.
# The arguments may name those two files from `tritium synth`, to use again.
set -euo pipefail
source tests/full/support/builds.bash
source tests/full/support/hardware.bash

prepare_hardware tritium
tritium=$TRITIUM_BUILD/tritium
work=$(mktemp -d "$TRITIUM_BUILD/fpga-full-size.XXXXXX")
trap 'rm -r "$work"' EXIT
export TRITIUM_FPGA=sim

# check SHAPE MODEL MOST_CYCLES MOST_STARTS
check() {
    local model=$2 backend report
    [[ -n $model ]] || "$tritium" synth --shape "$1" -o "${model:=$work/model.trit}"
    for backend in cpu fpga; do
        "$tritium" logits "$model" --ids 791 -t 1 --backend $backend -o "$work/$backend.npy"
    done
    cmp "$work/cpu.npy" "$work/fpga.npy"
    echo "$1: the logits are the CPU's"

    report=$("$tritium" run "$model" --ids 791 -n 1 --draft 0 -t 1 --backend fpga --json)
    echo "$1: starved cycles: $(figure fpga_starved_cycles "$report")"
    at_most "$1: cycles" "$(figure rtl_cycles "$report")" "$3"
    at_most "$1: starts" "$(figure fpga_starts "$report")" "$4"
}

figure() {
    grep -Eo "\"$1\": ?[0-9]+" <<<"$2" | tr -dc 0-9
}

check 2b4t "${1:-}" 8600000 120
check bonsai-2-2b "${2:-}" 7730000 120
