#!/usr/bin/env bash
# The gates that need a model of 2B4T's size: the oracle, the bytes that a token reads, and private
# memory. The weights are random. An argument names a file from `tritium synth` to use again.
set -euo pipefail
source tests/full/support/builds.bash

tritium=$TRITIUM_BUILD/tritium
model=${1:-}
if [[ -z $model ]]; then
    mkdir -p "$checks"
    (($(df --output=avail -BG "$checks" | tr -dc 0-9) > 2)) || skip "the model needs 2 GB of disk"
    model=$checks/2b4t.trit
    trap 'rm -f "$model"' EXIT
    "$tritium" synth --shape 2b4t -o "$model"
fi

# The first value of that name in the report.
figure() {
    grep -Eo "\"$1\": ?[0-9.]+" <<<"$report" | sed -n '1s/.*: *//p'
}

resources() {
    local report
    report=$("$tritium" bench "$model" -t 2 -p 128 -n 8 --runs 1 --prompts 1 --starts 0 \
        --roofline 0 --json)
    at_most "bytes read for a token" "$(figure bytes_per_token)" 620000000
    at_most "private memory in MB" "$(figure private_mb)" 48
}

oracle() {
    "$tritium" verify "$model" --exact --ids "128000 9906 1917 11 420" -t 1
}

both resources oracle
