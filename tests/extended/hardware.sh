#!/usr/bin/env bash
# The hardware's slow checks: the engine's clock after routing, and the rest that CI leaves out.
set -euo pipefail
source tests/full/support/builds.bash
source tests/full/support/hardware.bash

prepare_hardware tritium golden_vectors
scripts/install-packages iverilog yosys libpython3-dev
python=$(scripts/python-env hw/requirements.txt)/python
"$python" -m pytest -s -m extended hw/sim hw/formal hw/synth
