"""bench/compare.py and report.py, on the tiny model, against a stand-in for a peer."""

import json
import subprocess
import sys
from xml.etree import ElementTree

from support.program import PROGRAM, ROOT

BENCH = ROOT / "bench"


def script(name, *arguments):
    command = [sys.executable, BENCH / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_runtimes_take_turns_and_the_report_has_their_medians(tmp_path, tiny):
    peer = tmp_path / "llama-bench"
    peer.write_text("#!/bin/sh\necho 'loading [1]'; printf '[\\n{\"avg_ts\": 12.5}]\\n'\n")
    peer.chmod(0o755)
    samples, chart = tmp_path / "samples.json", tmp_path / "chart.svg"
    ours = [tiny, "--tritium", PROGRAM, "--threads", "1", "--rounds", "2", "--tests", "short"]
    theirs = ["--peer", "A & B", peer, tiny, "-fa 1", "short"]
    other = ["--other", "Scalar", PROGRAM, tiny, "--kernel scalar", "short"]
    done = script("compare.py", *ours, *theirs, *other, "-o", samples)
    assert done.returncode == 0, done.stderr

    turns = json.loads(samples.read_text())["samples"]
    assert [turn["runtime"] for turn in turns] == ["Tritium", "Scalar", "A & B"] * 2
    assert turns[1]["kernel"] == "scalar"
    assert str(tmp_path) not in samples.read_text()
    assert "| A & B | 12.5 |" in script("report.py", samples, "--chart", chart).stdout
    assert "A & B" in ElementTree.parse(chart).getroot().itertext()
