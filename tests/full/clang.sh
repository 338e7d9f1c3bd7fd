#!/usr/bin/env bash
# The same bits from another compiler: the gates again, built by clang.
set -euo pipefail
source tests/full/support/builds.bash

scripts/install-packages clang
gates=(test_kernels test_oracle test_same_bits test_frozen_logits test_float test_elementary)
configure clang -DCMAKE_C_COMPILER=clang
compile clang tritium "${gates[@]}"
clang --version | sed -n 1p
for name in "${gates[@]}"; do gate "$checks/clang/tests/$name"; done
