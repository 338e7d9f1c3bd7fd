"""Writes tests/data/fine_tunes.json: transformers' ids for the cases of support/fine_tunes.py.

Run it with tests/ on PYTHONPATH, in an environment that has both lists of requirements.
"""

import json
import tempfile
from pathlib import Path

from support.fine_tunes import CASES, TEXTS, edited
from support.program import DATA
from transformers import AutoTokenizer


def expected(name: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        tokenizer = AutoTokenizer.from_pretrained(edited(Path(scratch, "model"), CASES[name]))
    return {
        "ids": [tokenizer.encode(text) for text in TEXTS],
        "ids_of_plain_text": [tokenizer.encode(text, split_special_tokens=True) for text in TEXTS],
    }


if __name__ == "__main__":
    rows = [f"{json.dumps(name)}: {json.dumps(expected(name))}" for name in CASES]
    (DATA / "fine_tunes.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
