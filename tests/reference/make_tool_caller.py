"""Writes a tiny model that calls a tool once, and then answers.

usage: PYTHONPATH=tests python tests/reference/make_tool_caller.py tests/data/tools/caller.gguf

Nothing is trained: the weights are set by hand, so the model does the same for any prompt, greedy
or sampled. It is a Llama of one layer, with Bonsai 2's chat template and Qwen's added tokens.

- The head ranks the tokens in a fixed order, with closing marks first. Under a grammar, the model
  therefore writes the shortest text that it may.
- A few tokens have a successor, which comes before all the others.
- One attention head looks for <tool_call>, which the template writes when it offers tools,
  and even harder for <tool_response>. Finding only the first tips the answer into a call.
"""

import string
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from make_bonsai import ADDED, QWEN35, architecture_keys, chat_template, tokenizer_keys
from support.bonsai import GROUP, PACKINGS, Shape, Ternary, Weight
from support.gguf_file import Gguf

WIDTH = GROUP
SHAPE = Shape("llama", 1, WIDTH, WIDTH, 2, 2, 1024, 1e9, 32768, tied=False)
GAP = 12.0  # between the logits of neighbours in the order, which sampling never bridges
NORMED = (WIDTH / 2) ** 0.5  # what RMSNorm makes of an embedding's two ones

SUCCESSORS = {
    "\n": "</think>",
    "</think>": "\n\n",
    "\n\n": "It",
    "It": " is",
    " is": " sunny",
    " sunny": ".",
    '"': "Paris",
    ">\n": "Paris",
    "\n</": "parameter",
    "parameter": ">\n",
}
FIRST = ["<|im_end|>", "\n</", ">\n", '"', "@", "}", "]", ",", ":", "/", ".", "3", "true", "null"]
THEN = ["</tool_call>", "<tool_call>", "<", *string.ascii_letters, *"012456789", *"{[_-=>"]
ORDER = FIRST + THEN

# The residual stream: a constant, whether to call, and one place for each kind of token.
ALWAYS, CALL = 0, 1
KINDS = {text: 3 + i for i, text in enumerate([*SUCCESSORS, "<tool_call>", "<tool_response>"])}
OTHER_KIND = 2


def spelling(text: str) -> str:
    return text.replace(" ", "Ġ").replace("\n", "Ċ")


def vocabulary_keys() -> dict[str, Any]:
    """Tokens that the small vocabulary lacks take the place of its last, and have no merge."""
    keys = tokenizer_keys(replace(QWEN35, vocab=SHAPE.vocab, padding=0))
    tokens, end = keys["tokens"], SHAPE.vocab - len(ADDED)
    needed = dict.fromkeys(map(spelling, [*SUCCESSORS, *SUCCESSORS.values(), *ORDER]))
    kept = {*tokens[: end - len(needed)], *ADDED}
    missing = [token for token in needed if token not in kept]
    start = end - len(needed)
    tokens[start:end] = missing + [f"unused{i}" for i in range(len(needed) - len(missing))]
    keys["merges"] = keys["merges"][: start - 256]
    return keys


def matrix(entries: dict[tuple[int, int], float]) -> Ternary:
    """Zeros, but for at most one entry in a row."""
    codes, scales = np.ones((WIDTH, 1, WIDTH), np.uint8), np.ones((WIDTH, 1, 1), "<f2")
    for (row, column), value in entries.items():
        codes[row, 0, column], scales[row] = 2, value
    return Ternary(codes, scales)


def embedding(ids: dict[str, int]) -> np.ndarray:
    kinds = np.full(SHAPE.vocab, OTHER_KIND)
    for text, kind in KINDS.items():
        kinds[ids[spelling(text)]] = kind
    rows = np.eye(WIDTH, dtype="<f2")[kinds]
    rows[:, ALWAYS] = 1
    return rows


def head(ids: dict[str, int]) -> np.ndarray:
    logits = np.zeros((SHAPE.vocab, WIDTH))
    for rank, text in enumerate(reversed(ORDER), 1):
        logits[ids[spelling(text)], ALWAYS] = rank * GAP
    top = (len(ORDER) + 4) * GAP
    for text, successor in SUCCESSORS.items():
        row = logits[ids[spelling(successor)]]
        row[KINDS[text]] = top - row[ALWAYS]
    # An answer is words, or else an object, or else a call, unless attention puts the call first.
    for place, text in enumerate(["{", "<tool_call>"], 1):
        row = logits[ids[text]]
        row[KINDS["\n\n"]] = top - place * GAP - row[ALWAYS]
    logits[ids["<tool_call>"], CALL] = 3.5 * GAP
    return (logits / NORMED).astype("<f2")


def weights(ids: dict[str, int]) -> dict[str, Weight]:
    slow, slowest = SHAPE.head_size - 2, SHAPE.head_size - 1  # RoPE all but leaves these alone
    score = 30 * SHAPE.head_size**0.5 / NORMED**2
    call, response = KINDS["<tool_call>"], KINDS["<tool_response>"]
    ones = np.ones(WIDTH, "<f4")
    return {
        "output.weight": head(ids),
        "output_norm.weight": ones,
        "token_embd.weight": embedding(ids),
        "blk.0.attn_norm.weight": ones,
        "blk.0.attn_q.weight": matrix({(slow, ALWAYS): 1, (slowest, ALWAYS): 1}),
        "blk.0.attn_k.weight": matrix({(slow, call): score, (slowest, response): 2 * score}),
        "blk.0.attn_v.weight": matrix({(0, call): 1 / NORMED}),
        "blk.0.attn_output.weight": matrix({(CALL, 0): 1}),
        "blk.0.ffn_norm.weight": ones,
        **{f"blk.0.ffn_{name}.weight": matrix({}) for name in ("gate", "up", "down")},
    }


def main() -> None:
    packing, vocabulary = PACKINGS["Q2_0"], vocabulary_keys()
    sections = {
        "general": {"architecture": "llama", "name": "caller", "file_type": packing.file_type},
        "general.sampling": {"temp": 1.0, "top_p": 0.95, "top_k": np.int32(20)},
        "llama": architecture_keys(SHAPE),
        "tokenizer.ggml": vocabulary,
        "tokenizer": {"chat_template": chat_template(QWEN35)},
    }
    keys = {f"{prefix}.{k}": v for prefix, keys in sections.items() for k, v in keys.items()}
    ids = {token: i for i, token in enumerate(vocabulary["tokens"])}
    tensors = {name: packing.tensor(w) for name, w in weights(ids).items()}
    Gguf(keys, tensors).write(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
