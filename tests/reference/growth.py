"""Measures how CPU time and private memory grow when the input grows tenfold. Linux only.

usage: growth.py TRITIUM
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import random_2b4t

TINY = Path(__file__).resolve().parents[1] / "data/tiny/packed"
VERSE = "To be, or not to be, that is the question:\nWhether 'tis nobler in the mind to suffer\n"


def measure(name, *command):
    process = subprocess.Popen([*command, "-t", "1"], stderr=subprocess.DEVNULL)
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        private = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = max(peak, int(private[1]) * 1024 if private else 0)
        time.sleep(0.005)
    _, status, usage = ended
    assert status == 0
    print(f"{name}: {usage.ru_utime + usage.ru_stime:.2f} s, {peak / 1e6:.1f} MB", flush=True)


def main(program, work):
    model, source, text = work / "model.trit", work / "source", work / "text"
    for times in (1, 10):
        size = {"num_hidden_layers": 3 * times, "vocab_size": 12800 * times, "eos_token_id": 1}
        random_2b4t.write_model(source, random_2b4t.CONFIG | size)
        megabytes = (source / "model.safetensors").stat().st_size / 1e6
        measure(f"convert {megabytes:.0f} MB", program, "convert", source, "-o", model)

    subprocess.run([program, "convert", TINY, "-o", model], check=True)
    for times in (1, 10):
        text.write_text(VERSE * 100 * times)
        measure("perplexity", program, "perplexity", model, "-f", text, "-c", "512")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
