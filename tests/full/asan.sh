#!/usr/bin/env bash
# The unit tests, and those of the commands and the server, under AddressSanitizer and
# UndefinedBehaviorSanitizer. Without --all, only as many as CI has time for, the parsers' first.
set -euo pipefail
source tests/full/support/builds.bash

python=$(scripts/python-env tests/requirements.txt)/python
configure asan "${quick_to_compile[@]}" -DTRITIUM_SANITIZE=address,undefined,float-cast-overflow
compile asan

# A status of its own, so that a report cannot pass for one of the program's refusals.
export ASAN_OPTIONS=exitcode=99:allocator_may_return_null=1
export UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
export TRITIUM_BUILD=$checks/asan

units=() server=(tests/server) commands=(tests/cli)
if [[ ${1:-} != --all ]]; then
    units=(--exclude-regex 'faults|oracle|same_bits|frozen|kernels|sampling')
    server=(tests/server/test_{apis,refusals,tools,field_cases,markdown}.py)
    commands=(tests/cli/test_{fuzz,jinja,gguf,prompt_cache}.py)
fi

# Two halves of about the same length.
units_and_server() {
    ctest --test-dir "$TRITIUM_BUILD" --output-on-failure --no-tests=error "${units[@]}" |
        grep -v '^ *Start '
    "$python" -m pytest "${server[@]}"
}

command_line() {
    "$python" -m pytest "${commands[@]}"
}

both units_and_server command_line
