"""Place and route on an ECP5. SEEDS="1 2 3" takes the median of three; -s prints the figures."""

import os
from statistics import median

from design import HW, RTL
from flows import DSP_BLOCKS, ECP5, TARGET_MHZ, count, place_and_route, synthesise


def test_closes_timing_with_no_dsp(tmp_path):
    wrapper = HW / "synth/timing_wrapper.sv"
    cells = synthesise([*RTL, wrapper], wrapper.stem, {}, ECP5, tmp_path)
    assert count(cells, DSP_BLOCKS) == 0

    # Nothing was optimised away: 512 bits of memory, and over 561 adder bits at two to a cell.
    assert count(cells, ("DP16KD", "PDPW16KD")) == 15
    assert cells["CCU2C"] > 280

    clocks = []
    for seed in os.environ.get("SEEDS", "1").split():
        clock, used = place_and_route(tmp_path, int(seed))
        print(f"\nseed {seed}: {clock:.1f} MHz, {used}")
        clocks.append(clock)
    assert median(clocks) >= TARGET_MHZ
