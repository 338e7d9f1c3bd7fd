#!/usr/bin/env bash
# Verilator's lint, and that Icarus and Yosys read the design without a warning.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-packages verilator iverilog yosys

sources=(hw/rtl/*.sv hw/synth/*.sv hw/kv260/trit_kv260.v)

silently() {
    local output
    output=$("$@" 2>&1) && [[ -z $output ]] && return
    printf '%s\n' "$*" "$output" >&2
    return 1
}

# lint TOP [-GPARAMETER=VALUE...]
lint() {
    silently verilator --lint-only -Wall --top-module "$@" "${sources[@]}"
}

# elaborate TOP PARAMETER VALUE
elaborate() {
    silently iverilog -g2012 -Wall -t null -s "$1" "-P$1.$2=$3" "${sources[@]}"
    silently yosys -q -p "read_verilog -sv -defer ${sources[*]};
        hierarchy -check -top $1 -chparam $2 $3; proc; check -assert"
}

for beats in 1 2 4 8; do
    # The least, one that is no power of two, the default and the most.
    for cols in 128 6912 8192 65536; do lint timing_wrapper -GBEATS=$beats -GMAX_COLS=$cols; done
    elaborate timing_wrapper BEATS $beats
done

lint engine_wrapper
lint trit_accelerator -GENGINES=2 -GTOKENS=2 -GMAX_COLS=128
lint trit_accelerator -GTOKENS=3 -GMAX_COLS=65536
lint trit_kv260 -GTOKENS=1
elaborate engine_wrapper TOKENS 4
lint multiplier_control
