#!/usr/bin/env bash
# A random checkpoint of 2B4T's exact size converts within 300 MB of private memory, to the same
# bytes on any number of threads, and runs. So does a PTQ1_0 file of Bonsai-2-2B's, within 150 MB.
set -euo pipefail
tritium=${TRITIUM_BUILD:-$PWD/build}/tritium
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

python=$(scripts/python-env tests/requirements.txt)/python
"$python" tests/reference/random_2b4t.py "$work/source"

convert_within() {
    (ulimit -d "$(($1 * 1000 * 1000 / 1024))" && "$tritium" convert "$work/source" "${@:2}")
}

convert_within 300 -t 1 -o "$work/model.trit"
first=$(cksum <"$work/model.trit")
rm "$work/model.trit"
convert_within 300 -t 3 -o "$work/model.trit"
[[ $(cksum <"$work/model.trit") == "$first" ]]
"$tritium" verify "$work/model.trit"
"$tritium" run "$work/model.trit" --ids "128000 791 6864" -n 2 --json

# The cap is real, and meeting it is an error like any other.
status=0
convert_within 4 -t 1 -o "$work/starved.trit" 2>"$work/message" || status=$?
[[ $status -eq 1 && ! -e $work/starved.trit ]]
grep "out of memory" "$work/message"

rm -r "$work/source" "$work/model.trit"
PYTHONPATH=tests "$python" tests/reference/make_bonsai.py 2b "$work/source"
convert_within 150 -t 3 -o "$work/model.trit"
"$tritium" run "$work/model.trit" --chat -p Hello -n 2 --json
convert_within 150 -t 3 -o "$work/model.gguf"
"$tritium" convert "$work/model.gguf" -o "$work/again.trit" -t 1
cmp "$work/model.trit" "$work/again.trit"
