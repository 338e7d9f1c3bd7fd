"""Measures what a running server gives one client, and several at once.

Start the server with drafting off, then name its address:

    tritium serve MODEL -t 2 --draft 0 &
    python3 bench/clients.py http://127.0.0.1:8080

Every client has a prompt of its own, and samples its reply, because a random model that decodes
greedily soon repeats one token. Rounds of one client and of many alternate. `decode` counts the
tokens that arrive while all clients are being answered; `overall` counts all of them, from the
first request to the last token, so it includes reading the prompts.
"""

import argparse
import json
import os
import random
import statistics
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

ORDINARY_TOKENS = 2000  # ids below this exist in every vocabulary


@dataclass
class Round:
    decode: float
    overall: float


class Server:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        if key := os.environ.get("TRITIUM_API_KEY"):
            self.opener.addheaders = [("Authorization", f"Bearer {key}")]

    def open(self, path: str, body: dict[str, Any] | None = None) -> Any:
        return self.opener.open(self.url + path, json.dumps(body).encode() if body else None)

    def metric(self, name: str) -> int:
        with self.open("/metrics") as response:
            lines = response.read().decode().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"tritium_{name} "))

    def arrivals(self, prompt: list[int], tokens: int) -> list[float]:
        """When each token of a reply came."""
        body = {"prompt": prompt, "max_tokens": tokens, "ignore_eos": True, "stream": True}
        with self.open("/v1/completions", body | {"temperature": 1, "seed": prompt[0]}) as response:
            times = [time.monotonic() for line in response if line.startswith(b"data: {")]
        return times[:-1]  # the last chunk holds only the reason for finishing


def measure(server: Server, clients: int, prompt_tokens: int, tokens: int) -> Round:
    prompts = [random.choices(range(ORDINARY_TOKENS), k=prompt_tokens) for _ in range(clients)]
    written = server.metric("completion_tokens_total")
    start = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        replies = list(pool.map(lambda prompt: server.arrivals(prompt, tokens), prompts))
    if server.metric("completion_tokens_total") - written != clients * tokens:
        raise SystemExit("a reply failed, or someone else is using the server")

    # A token that is only part of a character has no chunk, so `decode` can only come out too low.
    first, last = max(times[0] for times in replies), min(times[-1] for times in replies)
    if last <= first:
        raise SystemExit("the replies did not overlap; ask for more --tokens")
    shared = sum(first < moment <= last for times in replies for moment in times)
    end = max(times[-1] for times in replies)
    return Round(decode=shared / (last - first), overall=clients * tokens / (end - start))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("url")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--prompt-tokens", type=int, default=8)
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if options.clients < 2:
        parser.error("--clients must be at least 2")

    server = Server(options.url)
    if server.metric("slots") < options.clients:
        raise SystemExit(f"start the server with --parallel {options.clients}")
    drafted = server.metric("drafted_tokens_total")
    server.arrivals([0], 2)  # brings the weights into memory
    rounds: dict[int, list[Round]] = {1: [], options.clients: []}
    for _ in range(options.runs):
        for clients, results in rounds.items():
            results.append(measure(server, clients, options.prompt_tokens, options.tokens))
    if server.metric("drafted_tokens_total") > drafted:
        raise SystemExit("the server drafted tokens; start it with --draft 0")

    one, many = (
        Round(*(statistics.median(getattr(r, k) for r in results) for k in ("decode", "overall")))
        for results in rounds.values()
    )
    print(f"tokens a second, all clients together; median of {options.runs}")
    print(f"{'clients':>8} {'decode':>9} {'overall':>9}")
    for clients, result in zip(rounds, (one, many), strict=True):
        print(f"{clients:>8} {result.decode:>9.1f} {result.overall:>9.1f}")
    print(f"{'ratio':>8} {many.decode / one.decode:>9.2f} {many.overall / one.overall:>9.2f}")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        raise SystemExit(f"cannot use the server: {error}") from None
