#!/usr/bin/env bash
# The CUDA backend on a real GPU, in ten minutes: the tests that `make test` runs emulated, full-size
# models against the CPU, `bench` with the GPU's roofline, and compute-sanitizer.
#
# It first packs the programs and their libraries into the build's gpu-kit.tar.gz. With that file and
# this tree, a machine needs only NVIDIA's driver: no compiler, packages or network.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=${TRITIUM_BUILD:-$PWD/build}
archive=$build/gpu-kit.tar.gz
read -ra shapes <<<"${GPU_SHAPES:-2b4t bonsai-2-2b bonsai-2-9b}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
kit=$scratch/kit
mkdir "$kit"

programs=("$build"/tritium "$build"/tests/cuda/{test_cuda_products,test_cuda_models,cuda_bandwidth})
if [[ -x ${programs[1]} && $(ldd "${programs[@]}") != *"not found"* ]]; then
    cp "${programs[@]}" "$kit"
    ldd "${programs[@]}" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|resolv)\.so/ { print $3 }' |
        sort -u | xargs cp -t "$kit"
    tar -cf "$archive" -I 'gzip -1' -C "$kit" .
elif [[ -f $archive ]]; then
    tar -xzf "$archive" --no-same-owner -C "$kit"
else
    echo "This build has no CUDA backend: it needs nvcc."
    exit 77
fi
export TRITIUM_TEST_DATA=$PWD/tests/data

# Only these programs see the kit's libraries. One that hangs leaves time for the others.
in_time() {
    local left=$((585 - SECONDS))
    timeout --verbose --kill-after 5 $((left > 150 ? 150 : left > 0 ? left : 1)) \
        env "LD_LIBRARY_PATH=$kit${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$@"
}

# Time on a GPU is scarce, so a failure does not end the run.
failures=()
step() {
    local status=0 name="$*"
    name=${name#in_time } && name=${name//$scratch\//}
    echo "---- at $SECONDS s: $name"
    if ((SECONDS < 585)); then "$@" || status=$?; else status=124; fi
    ((status != 77)) || exit 77 # there is no GPU
    ((status == 0)) || failures+=("status $status: $name")
}

# same_logits SHAPE TOKENS BATCH
# shellcheck disable=SC2317 # called by step
same_logits() {
    for backend in cpu cuda; do
        in_time "$kit/tritium" logits "$scratch/$1.trit" --ids "$(seq -s ' ' "$2")" --batch "$3" \
            --backend $backend -o "$scratch/$backend.npy" || return
    done
    cmp "$scratch"/{cpu,cuda}.npy && echo "$2 tokens in passes of $3 have the CPU's logits"
}

step in_time "$kit/test_cuda_products"
TRITIUM_EVERY_SCHEDULE=1 step in_time "$kit/test_cuda_models"

for shape in "${shapes[@]}"; do
    step in_time "$kit/tritium" synth --shape "$shape" --no-screen -o "$scratch/$shape.trit"
    step same_logits "$shape" 140 130
    step same_logits "$shape" 4 1
    step in_time "$kit/tritium" bench "$scratch/$shape.trit" --backend cuda --starts 0 -p 512 -n 64 \
        --draft 7 --clients 8
    rm -f "$scratch/$shape.trit"
done

sanitizer=$(PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin command -v compute-sanitizer) || true
for tool in ${sanitizer:+memcheck synccheck racecheck}; do
    for test in 'every_shape*' 'wide_heads*'; do
        step in_time "$sanitizer" --tool "$tool" --error-exitcode 1 "$kit/test_cuda_models" "$test"
    done
done
step in_time "$kit/cuda_bandwidth"

if ((${#failures[@]} > 0)); then
    printf 'FAILED with %s\n' "${failures[@]}"
    exit 1
elif [[ -z $sanitizer ]]; then
    echo "All else passed, but compute-sanitizer was not found: it comes with the CUDA toolkit."
    exit 77
fi
