#!/usr/bin/env bash
# Verilator's lint, and that Icarus and Yosys read the design without a warning.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-packages verilator iverilog yosys

# The wrapper holds every module of the design.
top=timing_wrapper
sources=(hw/rtl/*.sv "hw/synth/$top.sv")

silently() {
    local output
    output=$("$@" 2>&1) && [[ -z $output ]] && return
    printf '%s\n' "$*" "$output" >&2
    return 1
}

for beats in 1 2 4 8; do
    # The least, one that is no power of two, the default and the most.
    for cols in 128 6912 8192 65536; do
        silently verilator --lint-only -Wall --top-module $top -GBEATS=$beats -GMAX_COLS=$cols \
            "${sources[@]}"
    done
    silently iverilog -g2012 -Wall -t null -s $top -P$top.BEATS=$beats "${sources[@]}"
    silently yosys -q -p "read_verilog -sv -defer ${sources[*]};
        hierarchy -check -top $top -chparam BEATS $beats; proc; check -assert"
done
silently verilator --lint-only -Wall hw/synth/multiplier_control.sv
