"""No multiplier or divider, and the limits on area. With -s, prints the figures."""

import pytest
from design import HW, RTL
from flows import (
    DSP_BLOCKS,
    ECP5,
    GENERIC,
    MULTIPLIERS_AND_DIVIDERS,
    WORD_LEVEL,
    XILINX,
    count,
    synthesise,
    xilinx_luts,
)

MOST_GENERIC_CELLS = 16_000
MOST_XILINX_LUTS = 1_350
MOST_ENGINE_LUTS = 3_000


@pytest.mark.parametrize("beats", [1, 2, 4, 8])
def test_no_multiplier_or_divider_before_mapping(beats, tmp_path):
    cells = synthesise(RTL, "trit_matvec_axi", {"BEATS": beats}, WORD_LEVEL, tmp_path)
    assert cells["$add"] >= 63 * beats
    assert count(cells, MULTIPLIERS_AND_DIVIDERS) == 0


def test_nor_in_an_engine(tmp_path):
    cells = synthesise(RTL, "trit_accelerator", {"TOKENS": 4}, WORD_LEVEL, tmp_path)
    assert cells["$add"] >= 63 * 4
    assert count(cells, MULTIPLIERS_AND_DIVIDERS) == 0


@pytest.mark.parametrize(
    ("flow", "forbidden"),
    [(WORD_LEVEL, MULTIPLIERS_AND_DIVIDERS), (XILINX, DSP_BLOCKS), (ECP5, DSP_BLOCKS)],
    ids=["word_level", "xilinx", "ecp5"],
)
def test_the_control_is_caught(flow, forbidden, tmp_path):
    control = HW / "synth/multiplier_control.sv"
    assert count(synthesise([control], control.stem, {}, flow, tmp_path), forbidden) == 1


def test_generic_cells(tmp_path):
    cells = synthesise(RTL, "trit_matvec", {"MAX_COLS": 512}, GENERIC, tmp_path)
    print(f"\n{cells.total()} generic cells")
    assert cells.total() <= MOST_GENERIC_CELLS


@pytest.mark.parametrize("max_cols", [512, 8192])
def test_xilinx_luts_and_no_dsp(max_cols, tmp_path):
    cells = synthesise(RTL, "trit_matvec", {"MAX_COLS": max_cols}, XILINX, tmp_path)
    print(f"\n{xilinx_luts(cells)} LUTs with MAX_COLS = {max_cols}: {dict(cells)}")
    assert xilinx_luts(cells) <= MOST_XILINX_LUTS
    assert count(cells, DSP_BLOCKS) == 0


def test_an_engine_with_its_registers(tmp_path):
    cells = synthesise(RTL, "trit_accelerator", {}, XILINX, tmp_path)
    print(f"\n{xilinx_luts(cells)} LUTs in an engine of one token: {dict(cells)}")
    assert xilinx_luts(cells) <= MOST_ENGINE_LUTS
    assert count(cells, DSP_BLOCKS) == 0
