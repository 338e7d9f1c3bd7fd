"""The figures in the manual's pages on text. Run it after `make test`:

PYTHONPATH=tests "$(scripts/python-env tests/requirements.txt)/python" tests/tools/measure_text.py \
    speed|masks|unicode|growth FOLDER [PROSE]

FOLDER holds tokenizer.json and tokenizer_config.json, and PROSE is a megabyte of text.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path

from support import text_loads as loads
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


# For each input: the usual size, and the question at a given size.
GROWING = {
    "exchanges of a conversation": (1000, loads.conversation),
    "properties of each of 128 tools": (
        20,
        lambda n: loads.prompt(loads.ASKED, tools=loads.tools(128, n)),
    ),
    "calls in one message, with results": (1000, loads.results),
    "keys of a dict, as JSON": (
        10000,
        lambda n: loads.variable("{{ v | tojson }}", loads.fields(n, 1)),
    ),
    "keys of a dict, each looked up": (
        1000,
        lambda n: loads.variable("{% for k in v %}{{ v[k] }}{% endfor %}", loads.fields(n, 1)),
    ),
    "levels of 1,000 lists, as JSON": (
        30,
        lambda n: loads.variable("{{ v | tojson }}", [loads.nested(n)] * 1000),
    ),
    "lines of a template": (
        1000,
        lambda n: loads.variable("{% if v is string %}{{ v | trim + 'b' }}{% endif %}\n" * n, "a"),
    ),
    "bytes of a string in tags": (10**5, lambda n: loads.call(loads.TAGS, "a" * n)),
    "bytes of a string in JSON, unclosed": (
        10**5,
        lambda n: loads.call(loads.WRAPPED, '"' + "a" * n, closed=False),
    ),
    "bytes of a string with a maxLength": (
        10**4,
        lambda n: loads.call(loads.TAGS, "a" * n, schema={"type": "string", "maxLength": n}),
    ),
    "lists 60 deep in tags": (
        100,
        lambda n: loads.call(loads.TAGS, json.dumps([loads.nested(60)] * n)),
    ),
    "calls in one answer": (1000, lambda n: loads.call(loads.TAGS, "12", times=n)),
    "lenient properties with uniqueItems": (
        1000,
        lambda n: loads.lenient({"properties": loads.fields(n, {"uniqueItems": True})}),
    ),
    "lenient properties with a lookbehind": (
        1000,
        lambda n: loads.lenient(
            {"properties": {f"p{i}": {"pattern": f"(?<!{i})a"} for i in range(n)}}
        ),
    ),
    "lenient oneOf branches that overlap": (100, lambda n: loads.lenient(loads.overlapping(n))),
}
UNNORMALISED = {
    "bytes of marks out of order": (
        "NFC",
        lambda n: "x" + "\u0301" * (n // 4) + "\u0323" * (n // 4),
    ),
    "bytes of U+FDFA": ("NFKC", lambda n: "\ufdfa" * (n // 3)),
}


def driver_cost(folder, question):
    """The CPU seconds and peak bytes of one question, which must not be refused."""
    with tempfile.NamedTemporaryFile() as peak:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        (answer,) = ask(folder, [question], wrapper=["time", "-f", "%M", "-o", peak.name])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert "error" not in answer, answer
        assert answer.get("allowed", 0) == len(question.get("answer", "")), answer
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return seconds, int(peak.read()) * 1024


def report_growth(name, size, measure, idle):
    """The best of three runs at each size, less the cost of a run with no input."""
    print(f"{name:38}", end="")
    for n in size, 10 * size:
        seconds, peak = min(measure(n) for _ in range(3))
        print(
            f"{n:9} {1000 * (seconds - idle[0]):5.0f} ms {(peak - idle[1]) / 1e6:5.1f} MB", end=""
        )
    print(flush=True)


def growth(folder):
    idle = min(driver_cost(folder, {"templates": True}) for _ in range(5))
    for name, (size, question) in GROWING.items():
        report_growth(name, size, lambda n, q=question: driver_cost(folder, q(n)), idle)
    description = json.loads((folder / "tokenizer.json").read_bytes())
    idle = min(cost(folder, b"a") for _ in range(5))
    for name, (form, text) in UNNORMALISED.items():
        with tempfile.TemporaryDirectory() as scratch:
            changed = Path(scratch)
            (changed / "tokenizer.json").write_text(
                json.dumps(description | {"normalizer": {"type": form}})
            )
            report_growth(name, 10**5, lambda n, f=changed, t=text: cost(f, t(n).encode()), idle)


if __name__ == "__main__":
    task, folder, *rest = sys.argv[1:]
    {"speed": speed, "masks": masks, "unicode": unicode, "growth": growth}[task](
        Path(folder), *rest
    )
