"""Runs axi_bench.py on Icarus Verilog. SEED in the environment chooses other stalls."""

import os
import subprocess
from pathlib import Path

import pytest
from cocotb.runner import get_results, get_runner
from design import FAULTS, HW, RTL

BUILD = Path(os.environ.get("TRITIUM_BUILD", HW.parent / "build"))
TOP = "trit_matvec_axi"


@pytest.fixture(scope="session")
def golden(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    source, model = HW.parent / "tests/data/tiny/packed", folder / "tiny.trit"
    subprocess.run([BUILD / "tritium", "convert", source, "-o", model], check=True)
    path = folder / "vectors.jsonl"
    path.write_bytes(subprocess.check_output([BUILD / "golden_vectors", model]))
    return path


@pytest.fixture
def simulate(golden, tmp_path):
    """Gives the number of tests that ran, and of those that failed."""

    def run(sources, beats, test=None):
        os.environ.pop("PYTEST_CURRENT_TEST", None)  # or the runner raises, and does not count
        runner = get_runner("icarus")
        runner.build(
            sources=sources,
            hdl_toplevel=TOP,
            parameters={"BEATS": beats},
            build_dir=tmp_path,
            timescale=("1ns", "1ps"),
        )
        results = runner.test(
            test_module="axi_bench",
            hdl_toplevel=TOP,
            testcase=test,
            seed=os.environ.get("SEED", 1),
            extra_env={"GOLDEN_VECTORS": str(golden)},
        )
        return get_results(results)

    return run


@pytest.mark.parametrize("beats", [1, 2, 4, 8])
def test_the_bench_passes(simulate, beats):
    assert simulate(RTL, beats) == (6, 0)


@pytest.mark.parametrize(
    ("fault", "beats", "test"),
    [
        ("negation_drops_its_carry", 1, "golden_vectors_without_a_bubble"),
        ("adder_is_a_bit_short", 1, "golden_vectors_without_a_bubble"),
        ("next_row_loses_its_start", 2, "golden_vectors_without_a_bubble"),
        ("stall_loses_a_result", 1, "random_stalls"),
        ("stall_overwrites_a_result", 1, "random_stalls"),
        ("result_is_repeated", 1, "random_stalls"),
        ("reset_keeps_the_total", 1, "reset_in_mid_stream"),
        ("error_is_not_sticky", 1, "invalid_code_is_sticky"),
        ("last_lane_is_not_checked", 1, "invalid_code_is_sticky"),
    ],
)
def test_a_seeded_fault_fails_the_bench(simulate, tmp_path, fault, beats, test):
    assert simulate(FAULTS[fault].sources(tmp_path), beats, test) == (1, 1)
