"""Measures how a prompt cache's cost grows when the prompt grows tenfold. Linux only.

usage: prompt_cache_growth.py TRITIUM MODEL, where MODEL has a context of 4,096 tokens or more
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from growth import measure


def main(program, model, work):
    cache = work / "prompt.cache"

    def command(tokens):
        ids = " ".join(str(i * 7 % 256) for i in range(tokens))
        return program, "run", model, "--ids", ids, "-n", "0", "--prompt-cache", cache

    for tokens in (400, 4000):
        subprocess.run([*command(tokens), "-q"], check=True, stdin=subprocess.DEVNULL)
        name = f"{tokens} tokens, {cache.stat().st_size / 1e6:.0f} MB"
        measure(f"{name}, read", *command(tokens), "--prompt-cache-ro")
        measure(f"{name}, read and rewritten", *command(tokens + 1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(*sys.argv[1:], Path(scratch))
