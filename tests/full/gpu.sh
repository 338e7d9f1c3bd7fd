#!/usr/bin/env bash
# The CUDA backend on a real GPU, in ten minutes: the tests that `make test` runs emulated, full-size
# models against the CPU, `bench` with the GPU's roofline, and compute-sanitizer.
#
# It first gathers the programs and their libraries in the build's gpu-kit. With that folder and
# this tree, a machine needs only NVIDIA's driver: no compiler, packages or network.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=${TRITIUM_BUILD:-$PWD/build}
kit=$build/gpu-kit
read -ra shapes <<<"${GPU_SHAPES:-2b4t bonsai-2-2b bonsai-2-9b}"

programs=("$build"/tritium "$build"/tests/cuda/{test_cuda_products,test_cuda_models,cuda_bandwidth})
if [[ -x ${programs[1]} && $(ldd "${programs[@]}") != *"not found"* ]]; then
    rm -rf "$kit" && mkdir -p "$kit"
    cp "${programs[@]}" "$kit"
    ldd "${programs[@]}" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|resolv)\.so/ { print $3 }' |
        sort -u | xargs cp -t "$kit"
elif [[ ! -d $kit ]]; then
    echo "This build has no CUDA backend: it needs nvcc."
    exit 77
fi
export LD_LIBRARY_PATH=$kit${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} TRITIUM_TEST_DATA=$PWD/tests/data

# Every step gets what is left of the ten minutes.
in_time() {
    timeout --verbose $((SECONDS < 590 ? 590 - SECONDS : 1)) "$@"
}

in_time "$kit/test_cuda_products" # exits with 77 when there is no GPU
TRITIUM_EVERY_SCHEDULE=1 in_time "$kit/test_cuda_models"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
model=$scratch/model.trit

# same_logits TOKENS BATCH
same_logits() {
    for backend in cpu cuda; do
        in_time "$kit/tritium" logits "$model" --ids "$(seq -s ' ' "$1")" --batch "$2" \
            --backend $backend -o "$scratch/$backend.npy"
    done
    cmp "$scratch"/{cpu,cuda}.npy
    echo "$1 tokens in passes of $2 have the CPU's logits"
}

for shape in "${shapes[@]}"; do
    in_time "$kit/tritium" synth --shape "$shape" --no-screen -o "$model"
    same_logits 140 130
    same_logits 4 1
    in_time "$kit/tritium" bench "$model" --backend cuda --starts 0 -p 512 -n 64 --draft 7 --clients 8
    rm "$model"
done
in_time "$kit/cuda_bandwidth"

sanitizer=$(PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin command -v compute-sanitizer) || {
    echo "All else passed, but compute-sanitizer was not found: it comes with the CUDA toolkit."
    exit 77
}
for tool in memcheck synccheck racecheck; do
    for test in 'every_shape*' 'wide_heads*'; do
        in_time "$sanitizer" --tool $tool --error-exitcode 1 "$kit/test_cuda_models" "$test"
    done
done
