"""Measures the CPU time and memory of reading a request, and one ten times its size. Linux only.

usage: PYTHONPATH=tests python tests/tools/measure_requests.py

The context is too short for any prompt here. So the server parses, renders and tokenizes each
request, and then refuses it without running the model. A batch's lines are refused likewise.
"""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from support import large_requests as large
from support.program import DATA, PROGRAM, run
from support.server import COMPLETIONS, Server

RUNS = 3
SHAPES = [
    (large.messages, 400, large.APIS),
    (large.parts, 4000, large.APIS),
    (large.calls, 12, large.APIS),
    (large.tools, 12, large.APIS),
    (large.thoughts, 4000, ["responses", "anthropic"]),
]


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def measure_request(model, path, fields):
    body = json.dumps(fields).encode()
    with Server(model, "--ctx", 8) as server:
        pid = server.process.pid
        cpu_clock = ~pid << 3 | 2  # as clock_getcpuclockid gives it
        before, times = peak_megabytes(pid), []
        for _ in range(RUNS):
            began = time.clock_gettime(cpu_clock)
            response = server.request("POST", path, body)
            times.append(time.clock_gettime(cpu_clock) - began)
            assert b"the context holds" in response.body, response.body
        memory = peak_megabytes(pid) - before
    return f"{len(body) / 1e3:.0f} kB, {min(times) * 1e3:.1f} ms, {memory:.1f} MB"


def measure_batch(model, folder, count):
    line = {"custom_id": "a", "url": COMPLETIONS, "body": {"prompt": large.LINE * 4}}
    requests, results = folder / "requests.jsonl", folder / f"{count}.jsonl"
    requests.write_text(f"{json.dumps(line)}\n" * count)
    command = [PROGRAM, "batch", model, "-f", requests, "-o", results, "-t", "1", "--ctx", "8"]
    for name in ("batch", "resuming it"):
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        memory = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            status = Path(f"/proc/{process.pid}/status").read_text()
            memory = max([memory, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.002)
        seconds = ended[2].ru_utime + ended[2].ru_stime
        assert results.read_text().count("the context holds") == 2 * count
        size = requests.stat().st_size / 1e6
        print(f"{name}, {count} lines: {size:.1f} MB, {seconds:.2f} s, {memory / 1000:.1f} MB")


def main(folder):
    model = folder / "model.trit"
    run("convert", DATA / "bonsai/qwen35/Q2_0.gguf", "-o", model)
    for shape, count, apis in SHAPES:
        for api in apis:
            both = [measure_request(model, *shape(api, n)) for n in (count, 10 * count)]
            print(f"{api}, {count} {shape.__name__}: {both[0]}; ten times: {both[1]}", flush=True)
    for count in (5000, 50_000):
        measure_batch(model, folder, count)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
