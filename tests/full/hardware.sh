#!/usr/bin/env bash
# The hardware: as backends, on its benches, in its proofs, and through synthesis and routing.
set -euo pipefail
source tests/full/support/builds.bash
source tests/full/support/hardware.bash

prepare_hardware tritium test_rtl_backend test_fpga_driver test_fpga_linux golden_vectors
scripts/install-packages iverilog yosys libpython3-dev # cocotb embeds Python
python=$(scripts/python-env hw/requirements.txt)/python

# Without the backends every test here skips, and so the gate fails.
for test in rtl_backend fpga_driver fpga_linux; do gate "$TRITIUM_BUILD/tests/test_$test"; done
"$(scripts/python-env tests/requirements.txt)/python" -m pytest tests/cli/test_hardware_backends.py

behaviour() { "$python" -m pytest -m "not extended" hw/sim hw/formal; }
implementation() { "$python" -m pytest -m "not extended" -s hw/synth; }
both behaviour implementation
