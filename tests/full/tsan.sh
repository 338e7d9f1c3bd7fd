#!/usr/bin/env bash
# The pool's stress tests, and whole models on many threads, under ThreadSanitizer.
set -euo pipefail
source tests/full/support/builds.bash

configure tsan "${quick_to_compile[@]}" "${core_only[@]}" -DTRITIUM_SANITIZE=thread
compile tsan test_pool test_same_bits

# The sanitizer's fixed memory map does not survive the address randomisation of newer kernels.
run=(setarch -R)
"${run[@]}" true 2>/dev/null || run=(env)
export TSAN_OPTIONS=halt_on_error=1

gate "${run[@]}" "$checks/tsan/tests/test_pool"
for pattern in 'threads_*' 'several_*' 'engines_*'; do
    gate "${run[@]}" "$checks/tsan/tests/test_same_bits" "$pattern"
done
