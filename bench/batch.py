"""Times `tritium batch` against a `tritium run` for each record, and requires equal replies.

    python3 bench/batch.py MODEL.trit -t 2

Each record is a few varied words after one shared instruction, as a user's message. Replies are
sampled, each with its own seed, because a random model that decodes greedily soon repeats one
token, which drafts would then guess. All have the same length. Both sides pay for starting the
program, and find the model in the page cache. Half of the separate runs come before the batch, and
half after.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WORDS = (
    "the a this order parcel price screen battery sound door week day shop staff was is came broke "
    "works fits looks feels late early well badly loud cheap fine poor great small and but not very"
).split()


@dataclass
class Runner:
    program: Path
    model: str
    flags: list[str]

    def call(self, command: str, *arguments: str, input: str = "") -> str:
        line = [str(self.program), command, self.model, *arguments]
        done = subprocess.run(line, input=input, capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout

    def text_of(self, tokens: int, chance: random.Random) -> str:
        """Random words that make this many of the model's tokens."""
        words = " ".join(chance.choices(WORDS, k=tokens))
        ids = json.loads(self.call("tokenize", "-p", words, "--no-bos", "--json"))["ids"]
        kept = " ".join(map(str, ids[:tokens]))
        return str(json.loads(self.call("tokenize", "--ids", kept, "--json"))["text"])

    def run(self, message: str, seed: int) -> tuple[float, dict[str, Any]]:
        start = time.monotonic()
        reply = self.call("run", "--chat", "-p", message, "-s", str(seed), "--json", *self.flags)
        return time.monotonic() - start, json.loads(reply)

    def batch(self, messages: list[str], flags: list[str]) -> tuple[float, list[dict[str, Any]]]:
        lines = []
        for seed, message in enumerate(messages):
            body = {"messages": [{"role": "user", "content": message}], "seed": seed}
            request = {"custom_id": str(seed), "url": "/v1/chat/completions", "body": body}
            lines.append(json.dumps(request))
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "results.jsonl")
            arguments = "-f", "-", "-o", str(output), *self.flags, *flags
            start = time.monotonic()
            self.call("batch", *arguments, input="\n".join(lines))
            seconds = time.monotonic() - start
            results = output.read_bytes().splitlines()
        return seconds, [json.loads(result)["response"]["body"] for result in results]


def make_messages(runner: Runner, arguments: argparse.Namespace) -> list[str]:
    chance = random.Random(0)
    instruction = runner.text_of(arguments.instruction_tokens, chance)
    # Only about so many tokens, which spares two runs of the program for each record.
    length = round(arguments.record_tokens * len(instruction) / arguments.instruction_tokens)
    records = (" ".join(chance.choices(WORDS, k=length))[:length] for _ in range(arguments.records))
    return [f"{instruction}\n{record}" for record in records]


def is_same(alone: dict[str, Any], together: dict[str, Any]) -> bool:
    message, usage = together["choices"][0]["message"], together["usage"]
    ours = message["content"], message.get("reasoning_content", ""), usage["prompt_tokens"]
    return ours == (alone["text"], alone["reasoning"], len(alone["prompt_ids"]))


def measure(runner: Runner, arguments: argparse.Namespace) -> dict[str, Any]:
    messages = make_messages(runner, arguments)
    count = min(arguments.sample or len(messages), len(messages))
    chosen = [index * len(messages) // count for index in range(count)]
    _, warm_up = runner.run(messages[0], 0)
    runs = {index: runner.run(messages[index], index) for index in chosen[::2]}
    parallel = ["--parallel", arguments.parallel] if arguments.parallel else []
    batch_seconds, bodies = runner.batch(messages, parallel)
    runs |= {index: runner.run(messages[index], index) for index in chosen[1::2]}

    if differing := [i for i, (_, alone) in runs.items() if not is_same(alone, bodies[i])]:
        sys.exit(f"the replies to records {differing} differ")
    runs_seconds = statistics.mean(seconds for seconds, _ in runs.values()) * len(messages)
    usages = [body["usage"] for body in bodies]
    return {
        "records": len(messages),
        "runs_timed_and_equal": count,
        "runs_seconds": round(runs_seconds, 2),
        "batch_seconds": round(batch_seconds, 2),
        "speed_up": round(runs_seconds / batch_seconds, 2),
        "prompt_tokens": sum(usage["prompt_tokens"] for usage in usages),
        "cached_tokens": sum(usage["prompt_tokens_details"]["cached_tokens"] for usage in usages),
        "reply_tokens": sum(usage["completion_tokens"] for usage in usages),
        "kernel": warm_up["kernel"],
        "threads": warm_up["threads"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[1] / "build/tritium")
    parser.add_argument("-t", "--threads")
    parser.add_argument("--parallel", help="for the batch (default: the command's)")
    parser.add_argument("--records", type=int, default=200)
    parser.add_argument("--instruction-tokens", type=int, default=150)
    parser.add_argument("--record-tokens", type=int, default=20)
    parser.add_argument("--reply-tokens", default="16")
    parser.add_argument(
        "--sample",
        type=int,
        metavar="N",
        help="time only N of the separate runs, and scale their mean to all the records",
    )
    parser.add_argument(
        "--at-least", type=float, default=4, help="fail below this speed-up (default: 4)"
    )
    arguments = parser.parse_args()

    flags = ["-n", arguments.reply_tokens, "--ignore-eos", "--temp", "1"]
    flags += ["-t", arguments.threads] if arguments.threads else []
    result = measure(Runner(arguments.program.resolve(), arguments.model, flags), arguments)
    print(json.dumps(result))
    if result["speed_up"] < arguments.at_least:
        sys.exit(f"the batch is less than {arguments.at_least:g} times as fast")


if __name__ == "__main__":
    main()
