#!/usr/bin/env bash
# The unit tests, and those of the commands and the server, under AddressSanitizer and
# UndefinedBehaviorSanitizer.
set -euo pipefail
source tests/full/support/builds.bash

python=$(scripts/python-env tests/requirements.txt)/python
configure asan "${quick_to_compile[@]}" -DTRITIUM_SANITIZE=address,undefined,float-cast-overflow
compile asan

# A status of its own, so that a report cannot pass for one of the program's refusals.
export ASAN_OPTIONS=exitcode=99:allocator_may_return_null=1
export UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
export TRITIUM_BUILD=$checks/asan

# Two halves of about the same length.
units_and_server() {
    ctest --test-dir "$TRITIUM_BUILD" --output-on-failure --no-tests=error | grep -v '^ *Start '
    "$python" -m pytest tests/server
}

commands() {
    "$python" -m pytest tests/cli
}

both units_and_server commands
