#!/usr/bin/env bash
# A random GGUF of Bonsai-2-27B's full shape converts within 500 MB of private memory, and holds a
# chat of three turns within 10 GB in all, so that it fits a laptop with 16.
set -euo pipefail
source tests/full/support/builds.bash
scripts/install-packages test time

tritium=$TRITIUM_BUILD/tritium
mkdir -p "$checks"
(($(df --output=avail -BG "$checks" | tr -dc 0-9) > 15)) || skip "the files need 15 GB of disk"
(($(awk '/MemTotal/ { print $2 }' /proc/meminfo) > 12000000)) || skip "this needs 12 GB of memory"
work=$(mktemp -d -p "$checks")
trap 'rm -r "$work"' EXIT

PYTHONPATH=tests "$(scripts/python-env tests/requirements.txt)/python" \
    tests/reference/make_bonsai.py 27b "$work"
(ulimit -d $((500 * 1000 * 1000 / 1024)) &&
    "$tritium" convert "$work/PTQ1_0.gguf" -o "$work/model.trit" -t 2 2>"$work/log") ||
    { cat "$work/log" && exit 1; }
rm "$work/PTQ1_0.gguf"

printf '%s\n' "What did the king say?" "And then?" "Why?" |
    command time -f %M -o "$work/peak" "$tritium" chat "$work/model.trit" -n 8 --seed 1 -t 2 \
        2>&1 >/dev/null | tee "$work/log"
at_most "resident memory in MB" $(($(<"$work/peak") * 1024 / 1000000)) 10000

# Each later turn goes on from a snapshot.
sed -En 's/^\[prompt ([0-9]+) tokens, ([0-9]+) new.*/\1 \2/p' "$work/log" |
    awk 'NR > 1 && $2 >= $1 { again = 1 } END { exit again || NR != 3 }'
