"""Place and route on an ECP5. SEEDS="1 2 3" takes the median of three; -s prints the figures."""

import os
from statistics import median

import pytest
from design import HW, RTL
from flows import DSP_BLOCKS, ECP5, count, place_and_route, synthesise


@pytest.mark.parametrize(
    ("top", "block_rams", "target_mhz"),
    [
        pytest.param("timing_wrapper", 15, 150, id="core"),
        pytest.param("engine_wrapper", 23, 125, id="engine", marks=pytest.mark.extended),
    ],
)
def test_closes_timing_with_no_dsp(top, block_rams, target_mhz, tmp_path):
    wrappers = [HW / f"synth/{name}.sv" for name in ("serial_pins", top)]
    cells = synthesise([*RTL, *wrappers], top, {}, ECP5, tmp_path)
    assert count(cells, DSP_BLOCKS) == 0

    # Nothing was optimised away: all the memory, and over 561 adder bits at two to a cell.
    assert count(cells, ("DP16KD", "PDPW16KD")) == block_rams
    assert cells["CCU2C"] > 280

    clocks = []
    for seed in os.environ.get("SEEDS", "1").split():
        clock, used = place_and_route(tmp_path, target_mhz, int(seed))
        print(f"\nseed {seed}: {clock:.1f} MHz, {used}")
        clocks.append(clock)
    assert median(clocks) >= target_mhz
