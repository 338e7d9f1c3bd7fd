#!/usr/bin/env bash
# The systems around the accelerator: the LiteX SoC in simulation and as a bitstream, the FuseSoC
# core, and that the KV260's overlay compiles.
set -euo pipefail
source tests/full/support/builds.bash
source tests/full/support/hardware.bash

prepare_hardware tritium golden_vectors
scripts/install-packages make yosys device-tree-compiler libevent-dev libjson-c-dev \
    gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf
tools=$(scripts/python-env hw/litex/requirements.txt)
work=$checks/soc
mkdir -p "$work"

"$tools/fusesoc" --cores-root hw run --build-root "$work/fusesoc" --target lint \
    tritium:hw:accelerator --ENGINES 2 --TOKENS 2
dtc -q -@ -o "$work/tritium.dtbo" hw/kv260/tritium.dtso

# Under timeout the simulator is in the background, where touching a terminal would stop it.
timeout 1200 "$tools/python" hw/litex/soc.py sim "$work/sim" </dev/null 2>"$work/sim.log" |
    tee "$work/serial.log" || { tail -n 40 "$work/sim.log" && exit 1; }
grep -q "golden vectors: passed" "$work/serial.log"

"$tools/python" hw/litex/soc.py ecpix5 "$work/ecpix5" >"$work/ecpix5.log" 2>&1 ||
    { tail -n 40 "$work/ecpix5.log" && exit 1; }
grep -E "Max frequency.*sys_clk" "$work/ecpix5.log" | tail -n 1 # the earlier ones are estimates
ls -l "$work/ecpix5/tritium.bit"
