"""The figures in docs/tokenizer.md and docs/structured-output.md. Run by hand, after `make test`:

PYTHONPATH=tests "$(scripts/python-env tests/requirements.txt)/python" tests/tools/measure_text.py \
    speed|masks|unicode FOLDER [PROSE]

FOLDER holds tokenizer.json and tokenizer_config.json, and PROSE is a megabyte of text.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path

from support.program import PROGRAM
from support.text_driver import TINY, ask
from tokenizers import Tokenizer


def cost(folder, data):
    """The CPU seconds and peak bytes of `tritium tokenize`."""
    with tempfile.NamedTemporaryFile() as file, tempfile.NamedTemporaryFile() as peak:
        file.write(data)
        file.flush()
        command = [PROGRAM, "tokenize", folder / "tokenizer.json", "-f", file.name]
        # Through time(1), since a child of this process would begin with its peak.
        command = ["time", "-f", "%M", "-o", peak.name, *command]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        return usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024


def speed(folder, prose):
    """Memory is taken with the tiny vocabulary, since reading a large one's JSON would hide it."""
    seconds_to_open = min(cost(folder, b"a")[0] for _ in range(3))
    bytes_to_open = cost(TINY, b"a")[1]
    units = {"prose": Path(prose).read_bytes(), "letter": b"a", "space": b" ", "digit": b"7"}
    for name, unit in (units | {"invalid": b"\xff"}).items():
        for size in 10**6, 10**7:
            data = (unit * (size // len(unit) + 1))[:size]
            seconds = cost(folder, data)[0] - seconds_to_open
            megabytes = (cost(TINY, data)[1] - bytes_to_open) / 1e6
            print(f"{name:8} {size:>9} bytes {seconds:6.2f} s {megabytes:5.0f} MB")


def masks(folder):
    story = "A quiet clerk finds a map in a library book, and follows it across three countries. "
    book = {"title": "The Long Way", "year": 1987, "published": "1987-03-14", "summary": story * 3}
    text = json.dumps({"books": [book] * 5})

    def books(summary):
        fields = {"title": {"type": "string"}, "year": {"type": "integer", "minimum": 1450}}
        fields |= {"published": {"format": "date"}, "summary": summary}
        item = {"properties": fields, "required": list(fields)}
        return {"properties": {"books": {"items": item}}}

    schemas = {
        "any object": {"type": "object"},
        "books": books({"type": "string"}),
        "books with maxLength": books({"maxLength": 400}),
        "books with a pattern": books({"pattern": "^[A-Z].{0,400}$"}),
    }
    cases = {name: (schema, text) for name, schema in schemas.items()}
    contact = {"email": "jane.doe@example.org", "uri": "https://example.org/people/jane?tab=posts"}
    formats = {"properties": {name: {"format": name} for name in contact}}
    cases["email and uri"] = (formats, json.dumps(contact))
    tokens = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    words = [token for token in tokens if token.isascii() and token.isalpha()][:10000]
    cases["enum of 10,000"] = ({"items": {"enum": words}}, json.dumps(words[::100]))
    branches = [{"properties": {"summary": {"maxLength": 1 + i}}} for i in range(1000)]
    cases["anyOf of 1,000"] = ({"anyOf": branches}, json.dumps({"summary": story * 3}))

    # The first schema also pays for the tries. Of several runs, each mask's best time counts.
    requests = [{"schema": json.dumps(schema), "time": text} for schema, text in cases.values()]
    first, *runs = ask(folder, requests[:1] + requests * 5)
    print(f"first use: {1000 * first[0]:.1f} ms")
    answers = [map(min, *runs[i :: len(cases)]) for i in range(len(cases))]
    for name, (compiling, *each) in zip(cases, answers, strict=True):
        figures = [compiling, statistics.median(each), statistics.mean(each), max(each)]
        print(name, len(each), "tokens; ms to compile, median, mean, most:", end=" ")
        print(*(f"{1000 * seconds:.3f}" for seconds in figures))


def unicode(folder):
    """Every character of the planes in use, beside a letter, a digit, a mark and a space."""
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    codes = [*range(0xD800), *range(0xE000, 0x40000), *range(0xE0000, 0xE0200)]
    texts = [f"{c}'s 12{c}34  {c}.a" for c in map(chr, codes)]
    answers = ask(folder, [{"encode": list(text.encode())} for text in texts])
    expected = reference.encode_batch_fast(texts, add_special_tokens=False)
    differ = [t[0] for t, a, e in zip(texts, answers, expected, strict=True) if a["ids"] != e.ids]
    known = [c for c in differ if unicodedata.category(c) != "Cn"]
    print(
        f"{len(differ)} of {len(codes)} differ; in Unicode {unicodedata.unidata_version}: {known}"
    )


if __name__ == "__main__":
    task, folder, *rest = sys.argv[1:]
    {"speed": speed, "masks": masks, "unicode": unicode}[task](Path(folder), *rest)
