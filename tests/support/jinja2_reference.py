"""Jinja2 as transformers sets it up for chat templates, and conversations to hold ours against."""

import json
from datetime import datetime
from functools import cache

import jinja2.ext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from support.text_driver import TINY, ask


class Generation(jinja2.ext.Extension):
    tags = frozenset({"generation"})

    def parse(self, parser):
        next(parser.stream)
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return jinja2.nodes.CallBlock(self.call_method("write"), [], [], body)

    def write(self, caller):
        return caller()


def refuse(message):
    raise jinja2.TemplateError(message)


def tojson(value, ensure_ascii=False, indent=None, separators=None, sort_keys=False):
    style = dict(indent=indent, separators=separators, sort_keys=sort_keys)
    return json.dumps(value, ensure_ascii=ensure_ascii, **style)


@cache
def compiled(source):
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, jinja2.ext.loopcontrols]
    )
    environment.filters["tojson"] = tojson
    environment.globals["raise_exception"] = refuse
    environment.globals["strftime_now"] = lambda spelling: datetime.now().strftime(spelling)
    return environment.from_string(source)


def render(source, request, bos="<|begin_of_text|>", eos="<|eot_id|>"):
    """What apply_chat_template makes of a request."""
    messages = [{k: v for k, v in m.items() if v is not None} for m in request["messages"]]
    return compiled(source).render(
        messages=messages,
        tools=request.get("tools"),
        documents=None,
        add_generation_prompt=request.get("add_generation_prompt", True),
        **{"bos_token": bos, "eos_token": eos} | request.get("chat_template_kwargs", {}),
    )


def turns(*pairs):
    return [{"role": role, "content": content} for role, content in pairs]


def function(name, description, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    described = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": described}


TOOLS = [
    function(
        "weather",
        'The weather <today> in a "city" & its façades.\nIt\'s free.',
        city={"type": "string", "description": "Its name"},
        unit={"type": "string", "enum": ["°C", "°F"], "default": "°C", "description": "Unit"},
        days={"type": "array", "items": {"type": "integer"}, "description": "Which"},
    ),
    function(
        "add",
        "Adds",
        a={"type": ["number", "null"], "minimum": -1.5e-7, "description": "First"},
        b={"type": "object", "properties": {"c": {"type": "boolean"}}, "nullable": True},
    ),
]


def call(name, arguments):
    return {"id": "call00001", "type": "function", "function": dict(name=name, arguments=arguments)}


WEATHER = call("weather", {"city": 'Zürich "old"', "days": [1, 2], "unit": None})
ADD = call("add", {"a": 2.50, "b": {"c": True}})
ASKED = turns(("user", "Is it warm?"))
RESULT = {"role": "tool", "name": "weather", "tool_call_id": "call00001", "content": "21 °C"}
CONVERSATIONS = [
    ASKED,
    turns(("system", " Be brief.\n"), ("user", "\u3000Grüße, 世界 🙂 {{ x }} \\n\r\n")),
    turns(("system", ""), ("user", "1"), ("assistant", " 2\n"), ("user", ""), ("assistant", "4")),
    turns(("user", "a"), ("user", "b"), ("system", "late")),
    turns(("developer", "Rules"), ("user", "/no_think Go")),
    turns(("user", "Why?"), ("assistant", "<think>\nHm.\n</think>\n\nSo."), ("user", "And?")),
    [*ASKED, {"role": "assistant", "content": "Yes", "reasoning_content": " Hm\n"}, *ASKED],
    [*ASKED, {"role": "assistant", "content": "Yes", "reasoning_content": "Hm", "thinking": "Hm"}],
    [*ASKED, {"role": "assistant", "content": "", "tool_calls": [WEATHER]}, RESULT],
    [*ASKED, {"role": "assistant", "content": None, "tool_calls": [ADD]}, RESULT, *ASKED],
    [*ASKED, {"role": "assistant", "content": "See", "tool_calls": [WEATHER, ADD]}, RESULT, RESULT],
    [*ASKED, {"role": "assistant", "content": "", "tool_calls": [call("add", '{"a": 1}')]}, RESULT],
    turns(("user", [{"type": "text", "text": "One "}, {"type": "text", "text": "two"}])),
    turns(("user", [{"type": "image"}, {"type": "text", "text": "What is it?"}])),
]
SETTINGS = [
    {},
    {"add_generation_prompt": False},
    {"chat_template_kwargs": {"enable_thinking": False}},
    {"chat_template_kwargs": {"enable_thinking": True, "reasoning_effort": "low"}},
]
REQUESTS = [
    {"messages": messages} | tools | settings
    for messages in CONVERSATIONS
    for tools in ({}, {"tools": TOOLS})
    for settings in SETTINGS
]


def check_against_jinja2(source):
    """Each request gives Jinja2's text, or fails as it does there. Returns how many gave text."""
    answers = ask(TINY, [{"request": request, "source": source} for request in REQUESTS])
    rendered = 0
    for request, answer in zip(REQUESTS, answers, strict=True):
        try:
            expected = render(source, request)
        except Exception as error:
            assert "error" in answer, (request, error)
            if type(error) is jinja2.TemplateError:
                assert str(error)[:200] in answer["error"], request
        else:
            assert answer.get("text", answer) == expected, request
            rendered += 1
    return rendered
