"""The JSON grammar against jsonschema: what it allows fits, and what fits is allowed."""

import datetime
import ipaddress
import json
import random
import re
import uuid
from decimal import Decimal

import pytest
from jsonschema import Draft202012Validator
from support.program import refusal, run_json
from support.text_driver import TINY, ask

NUMBER = {"type": "number"}
INTEGER = {"type": "integer"}
STRING = {"type": "string"}
SELF = {"$ref": "#"}


def strict(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def array(items, **more):
    return {"type": "array", "items": items, **more}


def samples(schema, count):
    requests = [{"schema": json.dumps(schema), "sample": seed} for seed in range(count)]
    return [bytes(answer["text"]).decode() for answer in ask(TINY, requests)]


def read(schema, texts):
    encoded = [text if isinstance(text, bytes) else text.encode() for text in texts]
    answers = ask(TINY, [{"schema": json.dumps(schema), "read": list(text)} for text in encoded])
    return list(zip(encoded, answers, strict=True))


def accepts(schema, texts):
    return [got["allowed"] == len(text) and got["may_end"] for text, got in read(schema, texts)]


def fits(schema, text):
    """Reads fractions as decimals, for which multipleOf is exact."""
    exact = json.loads(json.dumps(schema), parse_float=Decimal)
    return Draft202012Validator(exact).is_valid(json.loads(text, parse_float=Decimal))


SCHEMAS = {
    "anything": {},
    "json_object": {"type": "object"},
    "person": strict(name=STRING, age=INTEGER | {"minimum": 0}, tags=array(STRING, maxItems=3)),
    "type list": array({"type": ["integer", "string", "null", "boolean"]}),
    "enum": array({"enum": ["a", "ab", 'q"\n', "é😀", 1, 12, 0.1, None, [1, [2]], {"k": {}}]}),
    "typed enum": {"type": "string", "enum": ["x", "y", 3, None]},
    "optional": {
        "properties": {"a": NUMBER, "ab": STRING, "b": False, "c": {}},
        "required": ["ab"],
    },
    "undeclared": {"required": ["a", "b"], "additionalProperties": INTEGER},
    "map": {"type": "object", "additionalProperties": array(INTEGER, minItems=1)},
    "tuple": array(STRING, prefixItems=[INTEGER, {"const": 2}], minItems=1, maxItems=4),
    "counted": array(array(INTEGER, minItems=2, maxItems=2), minItems=3),
    "tree": strict(value=INTEGER, children=array(SELF, maxItems=2)),
    "list": {
        "$ref": "#/$defs/a~1b%20c",
        "$defs": {"a/b c": strict(next={"anyOf": [{"$ref": "#/$defs/a~1b%20c"}, {"const": 0}]})},
    },
    "late choice": {
        "anyOf": [
            strict(v=INTEGER, kind={"const": "integer"}),
            strict(v=NUMBER | {"maximum": -5}, kind={"const": "low"}),
            strict(v=array(STRING), kind={"const": "strings"}),
            strict(v=array(INTEGER), kind={"allOf": [{"const": "integers"}]}),
        ]
    },
    "integers": array(INTEGER | {"exclusiveMinimum": -30.5, "maximum": 1200, "multipleOf": 7}),
    "huge": array(INTEGER | {"minimum": 2**63 - 100}),
    "fractions": array(NUMBER | {"exclusiveMinimum": 0.1, "exclusiveMaximum": 0.1001}),
    "prices": array(NUMBER | {"minimum": -2.5, "maximum": 99.99, "multipleOf": 0.05}),
    "lengths": array(STRING | {"minLength": 2, "maxLength": 4}),
    "pattern": array({"pattern": "^(?:[A-Z]{2}|é+|[😀-😎])-\\d{1,3}(\\.x)?$"}),
    "unanchored": {"pattern": "a.b|^c", "maxLength": 6},
    "pattern and lengths": {"pattern": "^(abc)+$|^z$", "minLength": 4, "maxLength": 10},
}


@pytest.mark.parametrize("schema", SCHEMAS.values(), ids=SCHEMAS)
def test_random_replies_end_and_fit(schema):
    texts = samples(schema, 40)
    assert [text for text in texts if not fits(schema, text)] == []
    assert len(set(texts)) > 3


def fully(pattern):
    return re.compile(pattern).fullmatch


LABEL = r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)"
FORMATS = {
    "date": (
        datetime.date.fromisoformat,
        ["2024-02-29", "2000-02-29"],
        ["2023-02-29", "1900-02-29"],
    ),
    "time": (datetime.time.fromisoformat, ["23:59:59.5+05:30"], ["24:00:00Z", "12:00:00"]),
    "date-time": (
        datetime.datetime.fromisoformat,
        ["1999-12-31T00:00:00Z"],
        ["1999-04-31T00:00:00Z"],
    ),
    "duration": (
        fully(r"P(\d+W|(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+S)?)?)"),
        ["P1Y2M3DT4H5M6S", "PT90M", "P2W"],
        ["P", "P1DT", "P1H"],
    ),
    "email": (fully(rf"[^@ ]+@{LABEL}(\.{LABEL})+"), ["a.b+c@example.org"], ["a..b@c.de", "a@b"]),
    "hostname": (fully(rf"{LABEL}(\.{LABEL})*"), ["a-1.example.org"], ["a-.b", "a" * 64]),
    "ipv4": (ipaddress.IPv4Address, ["192.0.2.255"], ["192.0.2.256", "01.2.3.4"]),
    "ipv6": (ipaddress.IPv6Address, ["::", "2001:db8::1", "1:2:3:4:5:6:7:8"], ["1::2::3", "1:2"]),
    "uuid": (uuid.UUID, ["123e4567-e89b-12d3-a456-426614174000"], ["123e4567"]),
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats(name):
    parse, good, bad = FORMATS[name]
    schema = {"type": "string", "format": name}
    validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
    for text in samples(schema, 30):
        value = json.loads(text)
        assert parse(value) is not None and validator.is_valid(value), text
    expected = [True] * len(good) + [False] * len(bad)
    assert accepts(schema, map(json.dumps, good + bad)) == expected


def test_numbers_are_allowed_exactly_when_they_fit():
    draw = random.Random(1)
    texts = [str(n) for n in range(-25, 26)] + [f"{n / 100:.2f}" for n in range(-330, 330, 11)]
    for _ in range(16):
        kind = draw.choice(["integer", "number"])
        schema = {"type": kind, "multipleOf": draw.choice([1, 3, 0.01, 0.11, 2.5])}
        schema[draw.choice(["minimum", "exclusiveMinimum"])] = draw.choice([-20, -2.2, -0.11, 0])
        schema[draw.choice(["maximum", "exclusiveMaximum"])] = draw.choice([11.5, 12, 20, 1e30])
        tried = [text for text in texts if kind == "number" or "." not in text]
        assert accepts(schema, tried) == [fits(schema, text) for text in tried], schema


def random_pattern(draw, depth=0):
    def term():
        if draw.random() < 0.1:
            return draw.choice("^$")
        atoms = ["a", "b", ".", "[ab]", "[^a]", "\\d", "\\W", "[\\D]", "[0-9é]", "\\.", "\\u00e9"]
        nested = depth < 2 and draw.random() < 0.25
        atom = f"({random_pattern(draw, depth + 1)})" if nested else draw.choice(atoms)
        return atom + draw.choice(["", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}?", "{0}"])

    branches = range(draw.randint(1, 2))
    return "|".join("".join(term() for _ in range(draw.randint(1, 3))) for _ in branches)


def test_patterns_match_as_pythons_do():
    draw = random.Random(2)
    cases = []
    for _ in range(100):
        pattern = draw.choice(["{}", "^({})$"]).format(random_pattern(draw)) + "|^z"
        cases += [(pattern, "".join(draw.choices("aab1.é", k=size))) for size in [*range(6)] * 2]
    texts = [json.dumps(value, ensure_ascii=draw.random() < 0.5).encode() for _, value in cases]
    requests = [
        {"schema": json.dumps({"pattern": pattern}), "read": list(text)}
        for (pattern, _), text in zip(cases, texts, strict=True)
    ]
    for (pattern, value), answer in zip(cases, ask(TINY, requests), strict=True):
        assert answer["may_end"] == bool(re.search(pattern, value, re.ASCII)), (pattern, value)


def test_documents_are_allowed_in_the_usual_layouts():
    document = {"a": [1, -2.5e-7, 0, True, None, {}], 'é😀\n"/': {"": [[], "\x00\u2028\uffff"]}}
    layouts = [{}, {"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}]
    texts = [json.dumps(document, ensure_ascii=a, **way) for way in layouts for a in (True, False)]
    assert all(accepts({"type": "object"}, texts))


# The last byte of each is the first that is refused.
DEAD_ENDS = [
    ({}, [b"  ", b"[\n\n", b"[\n" + b" " * 33, b"[1,]", b"{} ", b"01", b"[1.]", b"1" * 19]),
    ({}, [b'"\n', b'"\x80', b'"\xc0', b'"\xe0\x9f', b'"\xed\xa0', b'"\xf4\x90', b'"\xc3"']),
    ({}, [b'"\\x', b'"\\udc', b'"\\ud83d"', b'"\\ud83d\\n', b'"\\ud83d\\u0', b"[" * 65]),
    (INTEGER, [b"9223372036854775808", b"1.", b"1e", b"-0"]),
    ({"minimum": 250, "maximum": 260}, [b"-", b"1", b"24", b"261", b"260.01"]),
    ({"pattern": "^é$"}, [b'"\xc4', b'"\\u01', b'"\\n', '"é\\'.encode()]),
    ({"pattern": "^a*bcd$", "maxLength": 4}, [b'"aa', b'"ab"']),
    (strict(a=INTEGER, b=INTEGER), [b"{}", b'{"b', b'{"a":1}', b'{"a":1,"b":2,']),
    (array(INTEGER, minItems=1, maxItems=2), [b"[]", b"[1,2,"]),
    # One level is left: too few for the array that the object must hold.
    ({"anyOf": [array(SELF), strict(a=array(SELF))]}, [b"[" * 63 + b"{"]),
]


@pytest.mark.parametrize(("schema", "texts"), DEAD_ENDS)
def test_a_dead_end_is_refused_at_its_first_byte(schema, texts):
    for text, answer in read(schema, texts):
        assert answer["allowed"] == len(text) - 1, text


def test_nested_alternatives_do_not_multiply():
    sums = [strict(left=SELF, sign={"const": sign}) for sign in "+-*/"]
    text = '{"left":' * 60 + "1" + ',"sign":"-"}' * 60
    assert accepts({"anyOf": [INTEGER, *sums]}, [text]) == [True]


def test_the_largest_schema_of_strict_mode():
    names = [f"value {i}" for i in range(1000)]
    schema = strict(
        **{f"p{i}": STRING | {"format": "date"} for i in range(4999)}, e={"enum": names}
    )
    document = dict.fromkeys(schema["properties"], "2024-01-31") | {"e": names[-1]}
    assert accepts(schema, [json.dumps(document)]) == [True]


REFUSED = [
    (strict(tags=array(STRING, uniqueItems=True)), 'at "tags": the keyword `uniqueItems`'),
    ({"oneOf": [STRING]}, "`oneOf` cannot be enforced; use `anyOf`"),
    *[({name: {}}, f"`{name}`") for name in ["not", "if", "contains", "patternProperties", "typo"]],
    ({"allOf": [STRING, STRING]}, "`allOf` must be an array of just one"),
    ({"anyOf": [STRING], "maxLength": 3}, "`maxLength` beside `anyOf`"),
    ({"enum": ["a"], "pattern": "b"}, "`pattern` beside `enum`"),
    ({"type": "integer", "format": "int32"}, '`format` "int32"'),
    ({"type": "text"}, "`type` must be"),
    ({"minItems": -1}, "`minItems` must be"),
    ({"required": [1]}, "`required` must be"),
    ({"items": [STRING]}, "a schema must be an object"),
    ({"$ref": "other.json"}, "not a path within the schema"),
    ({"$ref": "#/$defs/gone"}, "points to nothing"),
    ({"pattern": "(?=a)"}, "(?= is not supported"),
    ({"pattern": "(a)\\1"}, "\\1 is not supported"),
    ({"pattern": "\\p{L}"}, "\\p is not supported"),
    ({"pattern": "(a"}, "never closed"),
    ({"pattern": "[b-a]"}, "runs backwards"),
    ({"pattern": "(" * 33}, "nest deeper than 32"),
    ({"pattern": "(a{999}){999}"}, "repetitions written out"),
    ({"pattern": "a[ab]{40}$"}, "too intricate"),
    ({"pattern": "^abc$", "maxLength": 2}, "no string fits"),
    ({"type": "integer", "minimum": 1.1, "maximum": 1.9}, "no 64-bit integer fits"),
    ({"multipleOf": 0}, "above 0"),
    (SELF, "no document"),
    (strict(again=SELF), "no document"),
    (array(STRING, minItems=2, maxItems=1), "no document"),
    ({"enum": list(range(50001))}, "more than 50000 parts"),
    ({"title": "x" * 2**20}, "the limit is 1048576"),
    ({"anyOf": [SELF] * 1100}, "alternatives with its references"),
]


def test_what_cannot_be_enforced_is_refused_by_name():
    answers = ask(TINY, [{"schema": json.dumps(schema), "read": []} for schema, _ in REFUSED])
    for (_, phrase), answer in zip(REFUSED, answers, strict=True):
        assert phrase in answer.get("error", "")


def test_run_holds_a_model_to_a_schema(tiny):
    schema = strict(who=STRING | {"maxLength": 12}, mood={"enum": ["sad", "glad"]}, act=INTEGER)
    for seed in range(3):
        reply = run_json(
            "run", tiny, "-p", "ROMEO:", "--seed", seed, "--json-schema", json.dumps(schema)
        )
        assert reply["finish_reason"] == "stop"
        assert fits(schema, reply["text"])
    assert "`not`" in refusal("run", tiny, "-p", "a", "--json-schema", '{"not": {}}')
