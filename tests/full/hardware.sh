#!/usr/bin/env bash
# The hardware core: as a backend, on its benches, in its proofs, and through synthesis and routing.
set -euo pipefail
source tests/full/support/builds.bash

scripts/install-packages build test verilator iverilog yosys libpython3-dev # cocotb embeds Python
python=$(scripts/python-env hw/requirements.txt)/python

# The build may be older than Verilator; configuring it again brings the backend in.
cmake -S . -B "$TRITIUM_BUILD" -G Ninja --log-level=WARNING -DTRITIUM_TESTS=ON >/dev/null
ninja -C "$TRITIUM_BUILD" --quiet tritium test_rtl_backend golden_vectors

# Without the backend every test here skips, and so the gate fails.
gate "$TRITIUM_BUILD/tests/test_rtl_backend"
"$(scripts/python-env tests/requirements.txt)/python" -m pytest tests/cli/test_rtl_backend.py

behaviour() { "$python" -m pytest hw/sim hw/formal; }
implementation() { "$python" -m pytest -s hw/synth; }
both behaviour implementation
