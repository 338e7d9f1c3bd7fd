"""Times Tritium, other builds of it and peers' llama-bench in turn, and writes every sample.

The runtimes alternate within each round, so that a noisy machine is unfair to none. Turn the
samples into a table and a chart with report.py. docs/performance.md has the whole method.
"""

import argparse
import json
import shlex
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

REPLY_TOKENS = 32
DEPTH = 2048
PROMPT_TOKENS = {"prompt": 512, "short": 128}
START_TOKENS = 16
PROMPTS = 4
LONG_DEPTH = 3500
CLIENTS = 16
TESTS = {
    "decode": "Decoding",
    "depth": f"Decoding after {DEPTH} tokens",
    **{test: f"Prefill of {tokens} tokens" for test, tokens in PROMPT_TOKENS.items()},
    "long": f"Prefill of 256 tokens after {LONG_DEPTH}",
    "clients": f"{CLIENTS} replies at once, in all",
    "start": "Seconds to the first token",
}

OURS_ONLY = {"long", "clients"}

Sample = dict[str, Any]


def run(command: list[str]) -> tuple[str, float]:
    """A command's output, and the seconds from its start to its exit."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout, time.perf_counter() - start


def warm(model: str) -> None:
    """Brings a file into the page cache."""
    with open(model, "rb", buffering=0) as file:
        block = bytearray(1 << 24)
        while file.readinto(block):
            pass


@dataclass
class Tritium:
    name: str
    program: str
    model: str
    flags: str
    tests: list[str]

    def measure(self, test: str, threads: int) -> Sample:
        common = [self.model, "-t", str(threads), *shlex.split(self.flags)]
        if test == "start":
            ids = " ".join(str(1000 + i) for i in range(START_TOKENS))
            first_token = ["--ids", ids, "-n", "1", "--temp", "0"]
            return {"value": run([self.program, "run", *common, *first_token])[1]}
        flags = {
            "decode": f"-p 0 -n {REPLY_TOKENS} --prompts {PROMPTS}",
            "depth": f"-p 0 -n {REPLY_TOKENS} --prompts {PROMPTS} -d {DEPTH} --roofline 0",
            **{name: f"-p {tokens} -n 0 --roofline 0" for name, tokens in PROMPT_TOKENS.items()},
            "long": f"-p 256 -n 0 -d {LONG_DEPTH} --roofline 0",
            "clients": f"-p 0 -n {REPLY_TOKENS // 2} --prompts 1 --clients {CLIENTS} --roofline 0",
        }[test] + " -r 1 --starts 0 --json"
        result = json.loads(run([self.program, "bench", *common, *flags.split()])[0])
        kept = ("cpu", "kernel", "synthetic", "bytes_per_token", "roofline_gb_s", "roofline_share")
        name = {"decode": "decode", "depth": "decode", "clients": "clients"}.get(test, "prefill")
        value = result["results"][0]["tests"][name]["tok_s"]
        return {"value": value} | {key: result[key] for key in kept if result[key] is not None}


@dataclass
class Peer:
    name: str
    program: str
    model: str
    flags: str
    tests: list[str]

    def depth_flags(self) -> str:
        """ik_llama.cpp and llama.cpp each spell this in their own way."""
        usage = subprocess.run([self.program, "--help"], capture_output=True, check=False).stdout
        if b"-gp " in usage:
            return f"-p 0 -n 0 -gp {DEPTH},{PROMPTS * REPLY_TOKENS} -w 0 -r 1"
        return f"-p 0 -n {REPLY_TOKENS} -d {DEPTH} -r {PROMPTS}"

    def flags_for(self, test: str) -> str:
        if test == "depth":
            return self.depth_flags()
        return {
            "decode": f"-p 0 -n {REPLY_TOKENS} -r {PROMPTS}",
            **{name: f"-p {tokens} -n 0 -r 1" for name, tokens in PROMPT_TOKENS.items()},
            "start": f"-p {START_TOKENS} -n 0 -w 0 -r 1",
        }[test]

    def measure(self, test: str, threads: int) -> Sample:
        command = [self.program, "-m", self.model, "-t", str(threads), "-o", "json"]
        output, seconds = run(command + self.flags_for(test).split() + shlex.split(self.flags))
        if test == "start":
            return {"value": seconds}
        results, _ = json.JSONDecoder().raw_decode(output, output.index("[\n"))
        return {"value": results[0]["avg_ts"]}


def tests_in(text: str) -> list[str]:
    tests = text.split(",")
    if unknown := set(tests) - set(TESTS):
        raise SystemExit(f"unknown test {min(unknown)}; choose from {', '.join(TESTS)}")
    return tests


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the .trit file")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the samples' file")
    parser.add_argument("--tritium", default="build/tritium", help="our program")
    parser.add_argument("--flags", default="", help="its own flags, as one word")
    parser.add_argument("--threads", default="1,2", help="thread counts (default: 1,2)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tests", type=tests_in, default=list(TESTS), help=",".join(TESTS))
    parser.add_argument(
        "--peer",
        nargs=5,
        action="append",
        default=[],
        metavar=("NAME", "LLAMA_BENCH", "GGUF", "FLAGS", "TESTS"),
        help="a peer, its own flags as one word, and the tests that it takes part in",
    )
    parser.add_argument(
        "--other",
        nargs=5,
        action="append",
        default=[],
        metavar=("NAME", "TRITIUM", "TRIT", "FLAGS", "TESTS"),
        help="likewise another release of Tritium, or the same with other flags",
    )
    return parser.parse_args()


def described(runtime: Tritium | Peer) -> dict[str, Any]:
    """A runtime's settings, without the folders of this machine."""
    names = {"program": Path(runtime.program).name, "model": Path(runtime.model).name}
    return asdict(runtime) | names


def main() -> None:
    arguments = parse_arguments()
    runtimes: list[Tritium | Peer] = [
        Tritium("Tritium", arguments.tritium, arguments.model, arguments.flags, list(TESTS))
    ]
    for name, program, model, flags, tests in arguments.other:
        runtimes.append(Tritium(name, program, model, flags, tests_in(tests)))
    for name, program, model, flags, tests in arguments.peer:
        if ours_only := OURS_ONLY.intersection(tests_in(tests)):
            raise SystemExit(f"{name} cannot take the test {min(ours_only)}; leave it out")
        runtimes.append(Peer(name, program, model, flags, tests_in(tests)))

    samples: list[Sample] = []
    record = {"runtimes": [described(runtime) for runtime in runtimes], "samples": samples}
    turns = [
        (round_number, test, int(threads), runtime)
        for round_number in range(arguments.rounds)
        for test in arguments.tests
        for threads in arguments.threads.split(",")
        for runtime in runtimes
        if test in runtime.tests
    ]
    for round_number, test, threads, runtime in turns:
        warm(runtime.model)
        label = {"runtime": runtime.name, "test": test, "threads": threads, "round": round_number}
        samples.append(label | runtime.measure(test, threads))
        print(*label.values(), f"{samples[-1]['value']:.4g}", sep="\t", file=sys.stderr)
        arguments.output.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
