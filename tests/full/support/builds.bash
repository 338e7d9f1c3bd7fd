# shellcheck shell=bash disable=SC2034
# Sourced by the checks that build the project another way. Their builds are kept under
# $TRITIUM_BUILD/checks, so a second run compiles only what has changed.
export TRITIUM_BUILD=${TRITIUM_BUILD:-$PWD/build}
checks=$TRITIUM_BUILD/checks

# The library and its tests, without the parts that need more libraries or tools.
core_only=(-DTRITIUM_HUB=OFF -DTRITIUM_SERVER=OFF -DTRITIUM_CHAT=OFF)

# For builds that are run once. Warnings are the other builds' business.
quick_to_compile=(-DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1 -DTRITIUM_WERROR=OFF)

# configure NAME [CMAKE OPTION...] prepares $checks/NAME.
configure() {
    cmake -S . -B "$checks/$1" -G Ninja --log-level=WARNING -DTRITIUM_TESTS=ON -DTRITIUM_WERROR=ON \
        -DTRITIUM_RTL=OFF -DTRITIUM_CUDA=OFF "${@:2}" >/dev/null
}

# compile NAME [TARGET...]
compile() {
    ninja -C "$checks/$1" --quiet -j "$(nproc)" "${@:2}"
}

# emulate NAME... compiles x86 kernels into $checks/simde, with SIMDe in place of their instructions.
# That is slow, so an object is kept until the library or the shim changes.
emulate() (
    shim=tests/full/support/simde
    mkdir -p "$checks/simde"
    exec 9>"$checks/simde/lock"
    flock 9
    for name in "$@"; do
        object=$checks/simde/$name.o
        [[ -f $object && -z $(find "$TRITIUM_BUILD/libtritium_core.a" $shim -newer "$object") ]] ||
            echo "$name"
    done | xargs -r -P "$(nproc)" -I{} cc -std=c11 -O1 -ffp-contract=off -D_GNU_SOURCE -Iinclude \
        -Isrc -isystem $shim -mavx2 -mfma -mf16c -Wno-psabi -c src/kernel/x86/{}.c \
        -o "$checks/simde/{}.o"
)

# Runs a cmocka program and prints its verdicts, without a line for each test that passed.
gate() {
    echo "-- ${*//$checks\//}"
    local output status=0
    output=$("$@" 2>&1) || status=$?
    grep -Ev '^\[( RUN | +OK |=+\])' <<<"$output"
    # A pattern that matches no test is no pass.
    [[ $status -eq 0 && $output =~ PASSED\ +\]\ [1-9] ]]
}

# Runs two commands, given as function names, side by side. Fails if either does.
both() {
    local log status=0
    log=$(mktemp)
    "$2" >"$log" 2>&1 &
    local second=$!
    "$1" &
    wait $! || status=1
    wait "$second" || status=1
    cat "$log"
    rm "$log"
    return "$status"
}

# at_most NAME VALUE LIMIT is a resource gate. Nothing costs nothing, so 0 is a failed measurement.
at_most() {
    echo "$1: $2 (limit $3)"
    awk -v value="$2" -v limit="$3" 'BEGIN { exit !(value + 0 > 0 && value + 0 <= limit + 0) }' ||
        { echo "FAILED: see docs/gates.md" && return 1; }
}

skip() {
    echo "skipped: $*"
    exit 77
}

# check_program DEFAULT ABSENT COMMAND... runs the program as a user of another CPU would. It must
# choose the kernel set DEFAULT, refuse ABSENT, and write the files that the main build writes.
check_program() {
    local default=$1 absent=$2 work
    shift 2
    work=$(mktemp -d)
    local prompt=("$work/ours.trit" -p "To be, or not to be" -t 2)
    "$TRITIUM_BUILD/tritium" convert tests/data/tiny/packed -o "$work/main.trit" 2>/dev/null
    "$@" convert tests/data/tiny/packed -o "$work/ours.trit" 2>/dev/null
    cmp "$work/main.trit" "$work/ours.trit"

    "$TRITIUM_BUILD/tritium" logits "${prompt[@]}" -o "$work/main.npy" 2>/dev/null
    "$@" logits "${prompt[@]}" -o "$work/ours.npy" 2>/dev/null
    cmp "$work/main.npy" "$work/ours.npy"

    local sampling=(-n 12 --temp 0.8 --seed 7)
    "$TRITIUM_BUILD/tritium" run "${prompt[@]}" "${sampling[@]}" >"$work/main.txt" 2>/dev/null
    "$@" run "${prompt[@]}" "${sampling[@]}" >"$work/ours.txt" 2>/dev/null
    cmp "$work/main.txt" "$work/ours.txt"

    "$@" run "${prompt[@]}" -n 1 --json 2>/dev/null | grep -Eq "\"kernel\": ?\"$default\""
    { "$@" run "${prompt[@]}" --kernel "$absent" 2>&1 || true; } | grep -q "\"$absent\".*machine runs"
    echo "the program chose $default, refused $absent, and gave the same model, logits and sample"
    rm -r "$work"
}
