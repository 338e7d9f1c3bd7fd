"""Runs the proofs in this folder. Yosys makes a circuit of each, and its ABC does the solving.

Assertions are proved for all time, by property-directed reachability. No harness assumes anything:
inputs are made legal by construction. Every cover must be reached, or the proof might be empty.
"""

import subprocess

import pytest
from design import FAULTS, HW, RTL, yosys

FORMAL = HW / "formal"

PROOFS = {
    "lane": ("lane_proof", {}),
    "tree_of_lanes": ("tree_proof", {"LEAVES": 64, "WIDTH": 8}),
    "tree_of_slots": ("tree_proof", {"LEAVES": 8, "WIDTH": 14}),
    "tree_whole_sum": ("tree_proof", {"LEAVES": 2, "WIDTH": 4, "WHOLE_SUM": 1}),
    **{f"sequencer_{beats}": ("sequencer_proof", {"BEATS": beats}) for beats in (1, 2, 4, 8)},
    "stream": ("stream_proof", {"BEATS": 1}),
    "stream_of_two_beats": ("stream_proof", {"BEATS": 2}),
    "error": ("error_proof", {}),
    "matvec_registers": ("axil_proof", {"ACCELERATOR": 0}),
    "accelerator_registers": ("axil_proof", {"ACCELERATOR": 1}),
    "bursts": ("bursts_proof", {}),
    "reader": ("master_proof", {"WRITER": 0}),
    "writer": ("master_proof", {"READER": 0}),
    "engine": ("master_proof", {}),
}

SLOW = {"writer"}  # left out of CI

# The engine is not proved, but model-checked to this depth in cycles.
ENGINE_CYCLES = 26

# The module that a proof replaces with a simpler one.
STAND_INS = {"stream_proof": "slot", "master_proof": "core"}

# Registers start at 0, as on an FPGA. The benches start them unknown.
TO_CIRCUIT = (
    "proc; flatten; opt_clean; memory_collect; memory_map; opt_expr; opt_clean; techmap; "
    "setundef -zero -undriven -init; dffunmap; aigmap; write_aiger"
)

ONLY_ASSERTIONS = "chformal -cover -remove"
ONLY_COVERS = f"chformal -assert -remove; techmap -map {FORMAL}/cover_to_assert.v t:$cover"

# Induction merges the signals that are always equal, which leaves little for reachability to do.
PROVE = "scorr; scorr -F 6; pdr -F 100"
SEARCH = "bmc3 -F 40"
REACHED = "was asserted in frame"


def solve(proof, sources, folder, prepare, solver):
    top, parameters = PROOFS[proof]
    flags = "-formal -DPROVE_NO_OVERFLOW" if top in ("tree_proof", "master_proof") else "-formal"
    if replaced := STAND_INS.get(top):
        stand_in = FORMAL / f"{replaced}_stand_in.sv"
        sources = [stand_in if path.stem == f"trit_{replaced}" else path for path in sources]
    circuit = folder / "circuit.aig"
    script = f"{prepare}; {TO_CIRCUIT} {circuit}"
    yosys([*sources, FORMAL / f"{top}.sv"], top, parameters, script, flags)
    command = ["yosys-abc", "-c", f"read {circuit}; strash; scleanup; {solver}"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "proof",
    [
        pytest.param(proof, marks=[pytest.mark.extended] * (proof in SLOW))
        for proof in PROOFS
        if proof != "engine"
    ],
)
def test_assertions_hold(proof, tmp_path):
    assert "Property proved" in solve(proof, RTL, tmp_path, ONLY_ASSERTIONS, PROVE)


@pytest.mark.extended
def test_the_engine_obeys_axi_in_a_bounded_model_check(tmp_path):
    log = solve("engine", RTL, tmp_path, ONLY_ASSERTIONS, f"scorr; bmc3 -F {ENGINE_CYCLES}")
    assert f"No output asserted in {ENGINE_CYCLES} frames" in log


@pytest.mark.parametrize("proof", PROOFS)
def test_covers_are_reached(proof, tmp_path):
    covers = (FORMAL / f"{PROOFS[proof][0]}.sv").read_text().count(": cover (")
    # One at a time, because ABC can crash when it searches for all of them at once.
    searches = "".join(f"; &put; cone -s -O {cover}; {SEARCH}" for cover in range(covers))
    log = solve(proof, RTL, tmp_path, ONLY_COVERS, f"&get{searches}")
    assert log.count(REACHED) == covers, log


@pytest.mark.parametrize(
    ("proof", "fault"),
    [
        ("lane", "negation_drops_its_carry"),
        ("tree_of_lanes", "adder_is_a_bit_short"),
        ("sequencer_4", "next_row_reads_the_wrong_column"),
        ("stream", "stall_loses_a_result"),
        ("stream", "stall_overwrites_a_result"),
        ("stream", "result_is_repeated"),
        ("stream_of_two_beats", "next_row_loses_its_start"),
        ("error", "error_is_not_sticky"),
        ("error", "last_lane_is_not_checked"),
        ("matvec_registers", "stalled_read_data_changes"),
        ("accelerator_registers", "write_overtakes_a_response"),
        ("bursts", "burst_crosses_a_page"),
        ("reader", "stalled_address_changes"),
        ("reader", "queue_overflows"),
        ("writer", "data_comes_before_its_burst"),
        ("engine", "abort_leaves_reads_pending"),
        ("engine", "abort_leaves_writes_pending"),
    ],
)
def test_a_seeded_fault_is_refuted(proof, fault, tmp_path):
    sources = FAULTS[fault].sources(tmp_path)
    assert REACHED in solve(proof, sources, tmp_path, ONLY_ASSERTIONS, SEARCH)
