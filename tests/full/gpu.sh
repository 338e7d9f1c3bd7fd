#!/usr/bin/env bash
# The CUDA tests and a bandwidth benchmark on a real GPU. `make test` runs the same tests emulated.
set -euo pipefail
cd "${TRITIUM_BUILD:-build}"

if [[ ! -x tests/cuda/test_cuda ]]; then
    echo "This build has no CUDA backend: it needs nvcc."
    exit 77
fi
tests/cuda/test_cuda # exits with 77 when there is no GPU
tests/cuda/cuda_bandwidth
