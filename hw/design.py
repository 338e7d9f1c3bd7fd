"""The design's sources, as they are or with a seeded fault, and a way to run Yosys on them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

HW = Path(__file__).resolve().parent
RTL = sorted((HW / "rtl").glob("*.sv"))


@dataclass(frozen=True)
class Fault:
    """One wrong edit of one module, which a check must notice."""

    module: str
    right: str
    wrong: str

    def sources(self, folder: Path) -> list[Path]:
        original = HW / "rtl" / f"{self.module}.sv"
        text = original.read_text()
        if text.count(self.right) != 1:
            raise ValueError(f"{original.name} no longer holds `{self.right}` exactly once")
        edited = folder / original.name
        edited.write_text(text.replace(self.right, self.wrong))
        return [edited if path == original else path for path in RTL]


FAULTS = {
    "negation_drops_its_carry": Fault("trit_lane", "= neg_i;", "= 1'b0;"),
    "adder_is_a_bit_short": Fault(
        "trit_adder_tree", "{1'b0, left} + {1'b0, right}", "{1'b0, left + right}"
    ),
    "next_row_reads_the_wrong_column": Fault("trit_sequencer", "(slot) - left_q :", "(slot) :"),
    "stall_loses_a_result": Fault("trit_skid_buffer", "<= ready_i || !valid_o;", "<= 1'b1;"),
    "stall_overwrites_a_result": Fault("trit_skid_buffer", "if (empty_q) caught_q", "caught_q"),
    "result_is_repeated": Fault("trit_skid_buffer", "ready_i || !valid_o", "!valid_i || ready_i"),
    "next_row_loses_its_start": Fault("trit_accumulator", "<= head_start;", "<= '0;"),
    "reset_keeps_the_total": Fault("trit_accumulator", "      total_q <= '0;\n", ""),
    "error_is_not_sticky": Fault("trit_core", "else if (error_clear_i) error_o", "else error_o"),
    "last_lane_is_not_checked": Fault("trit_slot", "|invalid;", "|invalid[62:0];"),
    "rows_are_cut_to_10_bits": Fault("trit_registers", "= rows_q[19:0];", "= 20'(rows_q[9:0]);"),
    "stalled_read_data_changes": Fault("trit_axil_slave", "if (arready_o) rdata_o", "rdata_o"),
    "write_overtakes_a_response": Fault("trit_axil_slave", " && !bvalid_o;", ";"),
    "group_ends_a_beat_early": Fault("trit_core", "&& addresses[0]", "&& !addresses[0]"),
    "burst_crosses_a_page": Fault("trit_bursts", "&next_q[BITS-1:0];", "&gathered_q;"),
    "stalled_address_changes": Fault("trit_bursts", "if (!valid_o) begin", "begin"),
    "queue_overflows": Fault("trit_reader", "enable_i && room;", "enable_i;"),
    "data_comes_before_its_burst": Fault("trit_writer", "= sending_q && queued;", "= queued;"),
    "abort_leaves_reads_pending": Fault("trit_engine", "&& reader_idle ", ""),
    "abort_leaves_writes_pending": Fault("trit_engine", " && writer_idle;", ";"),
    "write_error_is_lost": Fault("trit_engine", "bvalid_i && bresp_i != OKAY", "1'b0"),
}


def yosys(
    sources: list[Path], top: str, parameters: dict[str, int], script: str, flags: str = ""
) -> None:
    """Elaborates `top` with Yosys's own reader, then runs the script."""
    settings = "".join(f" -chparam {name} {value}" for name, value in parameters.items())
    files = " ".join(f'"{source}"' for source in sources)
    commands = f"read_verilog -sv -defer {flags} {files}; hierarchy -check -top {top}{settings}"
    subprocess.run(["yosys", "-q", "-p", f"{commands}; {script}"], check=True)
