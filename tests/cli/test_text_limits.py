"""Conversations, tool calls and schemas: past a limit a clear refusal, and below it a bounded cost.

test_jinja.py has the limits of a template's own code, and test_tokenizer.py those of normal forms.
"""

import pytest
from support import text_loads as loads
from support.jinja2_reference import call, function
from support.text_driver import TINY, ask_capped
from support.text_loads import ASKED, OPENING, TAGS, WRAPPED


def answer(question, megabytes=64):
    return ask_capped(TINY, question, megabytes)


def raw_request(text):
    return {"prompt": '{"messages": [{"role": "user", "content": "Hi"}], "x": ' + text + "}"}


def intricate_tools(count):
    """Each takes millions of steps to compile, but is within the limits for one schema."""
    return [
        function(f"f{i}", "", a={"pattern": "a[ab]{12}$"}, b={"pattern": "b[ab]{12}$"})
        for i in range(count)
    ]


LOOK_UP_EACH = "{% for k in v %}{{ v[k] }}{% endfor %}"
SQUARE = "{% for a in v %}{{ v | join }}{% endfor %}"
LONG_NAME = [*ASKED, {"role": "assistant", "tool_calls": [call("f" * 129, {})]}]
PAST_A_LIMIT = {
    "deep JSON": (lambda: raw_request("[" * 100_000), "maximum parsing depth"),
    "many values": (lambda: raw_request("[" + "{}," * 2_500_000 + "1]"), "4194304 JSON values"),
    "deep variable": (
        lambda: loads.variable("{{ 1 }}", loads.nested(401)),
        "the request nests deeper than the limit of 400",
    ),
    "wide variable": (lambda: loads.variable(LOOK_UP_EACH, loads.fields(30_000, 1)), "steps"),
    "many tools": (lambda: loads.prompt(ASKED, tools=loads.tools(129, 1)), "at most 128 functions"),
    "long name": (lambda: loads.prompt(LONG_NAME), "over the limit of 128 bytes"),
    "intricate tools": (
        lambda: loads.call(WRAPPED, "1") | {"tools": intricate_tools(128)},
        "too intricate together",
    ),
    "large lenient schema": (lambda: loads.lenient({"title": "x" * 2**20}), "the limit is 1048576"),
    "lenient parts": (lambda: loads.lenient({"prefixItems": [{}] * 100_001}), "too many parts"),
    "lenient alternatives": (
        lambda: loads.lenient(
            {"allOf": [{"anyOf": [{"minItems": i}, {"maxItems": 99}]} for i in range(40)]}
        ),
        "too many alternatives",
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit(name):
    question, phrase = PAST_A_LIMIT[name]
    assert phrase in answer(question(), megabytes=192)["error"]


def test_a_template_cannot_multiply_its_input():
    error = answer(loads.variable(SQUARE, ["a" * 100] * 1000), megabytes=320)["error"]
    assert "writes more than the limit" in error


def test_a_long_conversation_is_rendered_whole():
    short, longer, long = (answer(loads.conversation(n))["tokens"] for n in (1, 2, 3000))
    assert long == short + 2999 * (longer - short)


def test_results_are_not_compared_pair_by_pair():
    """That would take billions of comparisons of bytes, with these long ids."""
    assert answer(loads.results(127, id_size=10_000, repeats=20_000), 192)["tokens"] > 20_000


@pytest.mark.parametrize("form", [TAGS, WRAPPED])
def test_an_argument_cannot_open_a_bracket_past_64_levels(form):
    result = answer(loads.call(form, "[" * 100_000, schema={"type": "array"}))
    assert result["allowed"] == len(OPENING[form]) + 63  # the arguments are the first level


@pytest.mark.parametrize(("form", "start"), [(TAGS, ""), (TAGS, '["'), (WRAPPED, '"')])
def test_a_call_that_never_closes_is_never_complete(form, start):
    question = loads.call(form, start + "</parameter <tool_call> " * 10_000, closed=False)
    assert answer(question) == {
        "allowed": len(question["answer"]),
        "completed": 0,
        "may_end": False,
    }


def test_the_states_of_a_long_counted_string_are_dropped():
    question = loads.call(TAGS, "a" * 30_000, schema={"type": "string", "maxLength": 30_000})
    assert answer(question, megabytes=24)["completed"] == 1


def test_a_lenient_schema_gives_up_a_pattern_past_the_limits():
    patterns = {f"p{i}": {"pattern": f"^{i}.*a[ab]{{40}}$"} for i in range(100)}
    assert answer(loads.lenient({"properties": patterns}))["unenforced"] == "pattern"
