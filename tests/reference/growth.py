"""Measures how CPU time and private memory grow when the input grows tenfold. Linux only.

usage: PYTHONPATH=tests python tests/reference/growth.py TRITIUM
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import make_bonsai
import random_2b4t
from support.gguf_file import Gguf

TINY = Path(__file__).resolve().parents[1] / "data/tiny/packed"
VERSE = "To be, or not to be, that is the question:\nWhether 'tis nobler in the mind to suffer\n"


def run_once(command):
    """CPU seconds, and peak private bytes."""
    process = subprocess.Popen([*command, "-t", "1"], stderr=subprocess.DEVNULL)
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        private = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = max(peak, int(private[1]) * 1024 if private else 0)
        time.sleep(0.005)
    _, status, usage = ended
    assert status == 0
    return usage.ru_utime + usage.ru_stime, peak


def measure(name, *command):
    seconds, peaks = zip(*(run_once(command) for _ in range(3)), strict=True)
    print(f"{name}: {min(seconds):.2f} s, {max(peaks) / 1e6:.1f} MB", flush=True)


def measure_gguf(program, work):
    def convert(name, source):
        measure(name, program, "convert", source, "-o", work / "model.trit")

    wide = replace(make_bonsai.BONSAI_2B, hidden=1024, ffn=3072)
    for packing in ("PTQ1_0", "PQ2_0", "Q2_0", "Q1_0"):
        for times in (1, 10):
            shape = replace(wide, layers=8 * times, vocab=8000 * times)
            make_bonsai.write_gguf(work, packing, shape, seed=0, repeat=True)
            source = work / f"{packing}.gguf"
            convert(f"{packing}, {source.stat().st_size / 1e6:.0f} MB", source)
            source.unlink()

    # Narrow layers, so that the headers are a large share of the work.
    for times in (1, 10):
        shape = replace(make_bonsai.OWN_HEAD, layers=100 * times)
        make_bonsai.write_gguf(work, "PTQ1_0", shape, seed=0, repeat=True)
        file = Gguf.read(work / "PTQ1_0.gguf")
        convert(f"{shape.layers} layers and parts", file.split(work, shape.layers)[0])

    for times in (1, 10):
        file = Gguf.read(make_bonsai.DATA / "bonsai/qwen35/own-head/PTQ1_0.gguf")
        file.keys["prism.hadamard.sign_widths"] += [1000] * 1000 * times
        file.keys["prism.hadamard.sign_values"] += [1] * 10**6 * times
        convert(f"{times} million signs", file.write(work / "signs.gguf"))


def main(program, work):
    model, source, text = work / "model.trit", work / "source", work / "text"
    for times in (1, 10):
        size = {"num_hidden_layers": 3 * times, "vocab_size": 12800 * times, "eos_token_id": 1}
        random_2b4t.write_model(source, random_2b4t.CONFIG | size)
        megabytes = (source / "model.safetensors").stat().st_size / 1e6
        measure(f"convert {megabytes:.0f} MB", program, "convert", source, "-o", model)
    measure_gguf(program, work)

    subprocess.run([program, "convert", TINY, "-o", model], check=True)
    for times in (1, 10):
        text.write_text(VERSE * 100 * times)
        measure("perplexity", program, "perplexity", model, "-f", text, "-c", "512")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
