"""Runs the cocotb benches on Icarus Verilog. SEED in the environment chooses other stalls."""

import os
from pathlib import Path

import pytest
import vectors
from cocotb.runner import get_results, get_runner
from design import FAULTS, HW, RTL

BUILD = Path(os.environ.get("TRITIUM_BUILD", HW.parent / "build"))
TOPS = {"axi_bench": "trit_matvec_axi", "engine_bench": "trit_accelerator"}


@pytest.fixture(scope="session")
def golden(tmp_path_factory):
    return vectors.make(BUILD, tmp_path_factory.mktemp("golden"))


@pytest.fixture
def simulate(golden, tmp_path):
    """Gives the number of tests that ran, and of those that failed."""

    def run(bench, sources, parameters, test=None):
        os.environ.pop("PYTEST_CURRENT_TEST", None)  # or the runner raises, and does not count
        runner = get_runner("icarus")
        runner.build(
            sources=sources,
            hdl_toplevel=TOPS[bench],
            parameters=parameters,
            build_dir=tmp_path,
            timescale=("1ns", "1ps"),
        )
        results = runner.test(
            test_module=bench,
            hdl_toplevel=TOPS[bench],
            testcase=test,
            seed=os.environ.get("SEED", 1),
            extra_env={"GOLDEN_VECTORS": str(golden)},
        )
        return get_results(results)

    return run


@pytest.mark.parametrize("beats", [1, 2, 4, 8])
def test_the_bench_passes(simulate, beats):
    assert simulate("axi_bench", RTL, {"BEATS": beats}) == (8, 0)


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
        ("rows_are_cut_to_10_bits", 1, "every_bit_of_the_rows_counts"),
        ("stalled_read_data_changes", 1, "accesses_wait_behind_an_answer_that_is_not_taken"),
        ("write_overtakes_a_response", 1, "accesses_wait_behind_an_answer_that_is_not_taken"),
    ],
)
def test_a_seeded_fault_fails_the_bench(simulate, tmp_path, fault, beats, test):
    sources = FAULTS[fault].sources(tmp_path)
    assert simulate("axi_bench", sources, {"BEATS": beats}, test) == (1, 1)


@pytest.mark.parametrize("tokens", [1, 3, pytest.param(4, marks=pytest.mark.extended)])
def test_the_engines_bench_passes(simulate, tokens):
    assert simulate("engine_bench", RTL, {"TOKENS": tokens}) == (5, 0)


@pytest.mark.parametrize(
    ("fault", "test"),
    [
        ("burst_crosses_a_page", "a_list_of_golden_vectors"),
        ("group_ends_a_beat_early", "groups_and_tokens_with_stalls"),
        ("abort_leaves_writes_pending", "an_abort_drains_the_bus"),
        ("write_error_is_lost", "errors_stop_the_list"),
    ],
)
def test_a_seeded_fault_fails_the_engines_bench(simulate, tmp_path, fault, test):
    sources = FAULTS[fault].sources(tmp_path)
    assert simulate("engine_bench", sources, {}, test) == (1, 1)
