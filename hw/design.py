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
    "error_is_not_sticky": Fault("trit_matvec", "else if (error_clear_i) error_o", "else error_o"),
    "last_lane_is_not_checked": Fault("trit_slot", "|invalid;", "|invalid[62:0];"),
}


def yosys(
    sources: list[Path], top: str, parameters: dict[str, int], script: str, flags: str = ""
) -> None:
    """Elaborates `top` with Yosys's own reader, then runs the script."""
    settings = "".join(f" -chparam {name} {value}" for name, value in parameters.items())
    files = " ".join(f'"{source}"' for source in sources)
    commands = f"read_verilog -sv -defer {flags} {files}; hierarchy -check -top {top}{settings}"
    subprocess.run(["yosys", "-q", "-p", f"{commands}; {script}"], check=True)
