"""Questions for text_driver at any size, for the tests of limits and for measure_text.py."""

import json
from functools import cache

from support.gguf_file import Gguf
from support.jinja2_reference import TOOLS, WEATHER, function, turns
from support.program import DATA

TAGS, WRAPPED = 0, 1  # tri_call_form
VERSE = "To be, or not to be, that is the question. "
ASKED = turns(("user", VERSE))
OPENING = {
    TAGS: "<tool_call>\n<function=f>\n<parameter=a>\n",
    WRAPPED: '<tool_call>\n{"name": "f", "arguments": {"a": ',
}
CLOSING = {TAGS: "\n</parameter>\n</function>\n</tool_call>", WRAPPED: "}}\n</tool_call>"}


@cache
def bonsai_template():
    return Gguf.read(DATA / "tools/caller.gguf").keys["tokenizer.chat_template"]


def prompt(messages, source=None, **members):
    request = json.dumps({"messages": messages} | members)
    return {"prompt": request, "source": source or bonsai_template()}


def conversation(exchanges):
    return prompt(turns(("user", VERSE), ("assistant", VERSE)) * exchanges + ASKED)


def fields(count, schema):
    return {f"field_{i:06}": schema for i in range(count)}


def tools(count, properties):
    return [
        function(f"f{i}", VERSE, **fields(properties, {"type": "string"})) for i in range(count)
    ]


def results(calls, id_size=8, repeats=1):
    """One message with many calls, and their results in the opposite order."""
    ids = [f"{i:0{id_size}}" for i in range(calls)]
    asked = {"role": "assistant", "tool_calls": [WEATHER | {"id": "0"}]}
    asked["tool_calls"] += [WEATHER | {"id": each} for each in ids]
    answered = [*ids[::-1], *["0"] * repeats]
    answers = [{"role": "tool", "tool_call_id": each, "content": "Dry"} for each in answered]
    return prompt([*ASKED, asked, *answers], tools=TOOLS)


def variable(source, value):
    return prompt(ASKED, source, chat_template_kwargs={"v": value})


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def call(form, text, closed=True, times=1, schema=None):
    """An answer that calls a function of one argument, which by default may be anything."""
    answer = "\n".join([OPENING[form] + text + CLOSING[form] * closed] * times)
    return {"answer": answer, "form": form, "tools": [function("f", "", a=schema or {})]}


def lenient(schema):
    return {"schema": json.dumps(schema), "lenient": True, "read": []}


def overlapping(branches):
    """A `oneOf` whose branches a strict schema must compare pair by pair."""
    return {"oneOf": [{"properties": {f"p{i}": {"type": "string"}}} for i in range(branches)]}
