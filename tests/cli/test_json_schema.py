"""The JSON grammar against jsonschema: what it allows fits, and what fits is allowed."""

import datetime
import gzip
import ipaddress
import itertools
import json
import random
import re
import uuid
from decimal import Decimal

import pytest
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from support.program import refusal, run_json, shared
from support.text_driver import TINY, ask

NUMBER = {"type": "number"}
INTEGER = {"type": "integer"}
STRING = {"type": "string"}
SELF = {"$ref": "#"}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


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
    answers = ask(TINY, requests)
    assert all(answer.get("may_end") for answer in answers), answers[0]
    return [bytes(answer["text"]).decode() for answer in answers]


def read(schema, texts):
    encoded = [text if isinstance(text, bytes) else text.encode() for text in texts]
    answers = ask(TINY, [{"schema": json.dumps(schema), "read": list(text)} for text in encoded])
    return list(zip(encoded, answers, strict=True))


def accepts(schema, texts):
    return [got["allowed"] == len(text) and got["may_end"] for text, got in read(schema, texts)]


def fits(schema, text):
    """Reads fractions as decimals, for which multipleOf is exact."""
    exact = json.loads(json.dumps(schema), parse_float=Decimal)
    return validator_for(exact)(exact).is_valid(json.loads(text, parse_float=Decimal))


SCHEMAS = {
    "anything": {},
    "true": True,
    "json_object": {"type": "object"},
    "person": strict(name=STRING, age=INTEGER | {"minimum": 0}, tags=array(STRING, maxItems=3)),
    "type list": array({"type": ["integer", "string", "null", "boolean"]}),
    "enum": array({"enum": ["a", "ab", 'q"\n', "é😀", 1, 12, 0.1, None, [1, [2]], {"k": {}}]}),
    "typed enum": {"type": "string", "enum": ["w", "x", "y", "z", 3, None]},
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


def pet(kind, **more):
    """As pydantic writes a model whose tag has a default."""
    tag = {"const": kind, "default": kind, "title": "Kind", "type": "string"}
    return {"properties": {"kind": tag, **more}, "type": "object"}


COLOURS = {"$defs": {"Colour": {"enum": ["red", "green", "blue"], "type": "string"}}}
COLOUR = {"$ref": "#/$defs/Colour"}
ZOD_EMAIL = (
    r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+"
    r"[A-Za-z]{2,}$"
)

# A schema, documents that may be written, and documents that may not.
MEANINGS = {
    "unknown keywords and formats": (
        {"id": "n", "example": "x", "javaType": 1, "type": "integer", "format": "int32"},
        [5],
        ["x"],
    ),
    "a path": ({"type": "string", "format": "path"}, ["a b"], [1]),
    "keywords that are null": ({"type": "object", "required": None, "enum": None}, [{}], [1]),
    "discriminator": (
        {
            "$defs": {"Cat": pet("cat", lives=INTEGER), "Dog": pet("dog", bark=STRING)},
            "discriminator": {"propertyName": "kind", "mapping": {"cat": "#/$defs/Cat"}},
            "oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}],
        },
        [{"kind": "cat", "lives": 9}, {"kind": "dog"}],
        [{}, {"lives": 9}, {"kind": "dog", "lives": 9}],
    ),
    "oneOf with optional tags": ({"oneOf": [pet("cat"), pet("dog")]}, [{"kind": "dog"}], [{}]),
    "oneOf required": (
        {
            "properties": {"a": INTEGER, "b": INTEGER},
            "oneOf": [{"required": ["a"]}, {"required": ["b"]}],
        },
        [{"a": 1}, {"b": 1}],
        [{}, {"a": 1, "b": 1}],
    ),
    "oneOf ranges": ({"oneOf": [INTEGER | {"maximum": 5}, {"minimum": 3}]}, [2, 5.5, 6], [3, 5]),
    "oneOf strings": (
        {"oneOf": [{"enum": ["ab", "b"]}, {"pattern": "^a", "maxLength": 3}]},
        ["b", "a", "abc"],
        ["ab"],
    ),
    "oneOf arrays": ({"oneOf": [array(STRING), array(INTEGER)]}, [["a", "b"], [1]], [[], [1, "a"]]),
    "allOf": (
        {
            "allOf": [
                {"properties": {"a": {"minimum": 2, "multipleOf": 2}}, "required": ["a"]},
                {"properties": {"a": INTEGER | {"multipleOf": 3}, "b": STRING}},
            ]
        },
        [{"a": 6}, {"a": 12, "b": ""}],
        [{"a": 0}, {"a": 4}, {"a": 9}, {"b": ""}],
    ),
    "allOf of closed objects": (
        {"allOf": [strict(a=INTEGER), {"properties": {"b": STRING}}]},
        [{"a": 1}],
        [{"a": 1, "b": ""}],
    ),
    "beside $ref": (COLOURS | COLOUR | {"maxLength": 4}, ["red", "blue"], ["green"]),
    "beside $ref in draft 7": (DRAFT_7 | COLOURS | COLOUR | INTEGER, ["green"], [1]),
    "beside anyOf": ({"anyOf": [STRING, INTEGER], "maxLength": 1}, ["a", 10], ["ab"]),
    "beside enum": ({"enum": ["a", "b", 1, 2.0], "pattern": "b", "minimum": 2}, ["b", 2], ["a", 1]),
    "not": (STRING | {"not": {"enum": ["", "no"]}}, ["n", "not"], ["", "no"]),
    "if": (
        strict(unit={"enum": ["%", "kg"]}, size=INTEGER)
        | {
            "if": {"properties": {"unit": {"const": "%"}}},
            "then": {"properties": {"size": {"maximum": 100}}},
            "else": {"properties": {"size": {"minimum": 0}}},
        },
        [{"unit": "%", "size": -1}, {"unit": "kg", "size": 101}],
        [{"unit": "%", "size": 101}, {"unit": "kg", "size": -1}],
    ),
    "dependencies": (
        {"properties": {"a": INTEGER, "b": INTEGER}, "dependentRequired": {"b": ["a"]}},
        [{}, {"a": 1}, {"a": 1, "b": 2}],
        [{"b": 2}],
    ),
    "a set": (
        COLOURS | array(COLOUR, uniqueItems=True, minItems=1),
        [["blue", "red", "green"], ["red"]],
        [[], ["red", "blue", "red"]],
    ),
    "keys from an enum": (
        COLOURS | {"propertyNames": COLOUR, "additionalProperties": INTEGER, "type": "object"},
        [{}, {"red": 1, "blue": 2}],
        [{"pink": 1}, {"red": "1"}],
    ),
    "keys by pattern": (
        {"propertyNames": {"pattern": "^[a-z]+$"}, "minProperties": 1, "maxProperties": 2},
        [{"b": 1, "a": []}],
        [{}, {"A": 1}, {"a": 1, "b": 2, "c": 3}],
    ),
    "patternProperties": (
        {
            "patternProperties": {"^n": INTEGER, "^s": STRING},
            "additionalProperties": {"type": "null"},
        },
        [{"s1": "", "n1": 1, "x": None}],
        [{"n": ""}, {"n": None}, {"x": 1}],
    ),
    "unevaluatedProperties": (
        {"allOf": [{"properties": {"a": {}}}], "required": ["b"], "unevaluatedProperties": STRING},
        [{"a": 1, "b": ""}],
        [{"b": 1}],
    ),
    "HttpUrl": (
        {"format": "uri", "maxLength": 2083, "minLength": 1, "type": "string"},
        ["https://example.org:8080/a?b=c"],
        ["urn:a", "https://"],
    ),
    "lookahead": (
        {"pattern": ZOD_EMAIL, "format": "email"},
        ["a.b@example.org"],
        [".a@example.org", "a..b@example.org"],
    ),
    "a password": ({"pattern": r"^(?=.*\d)(?!.*a)[a-c1]{2,4}$"}, ["b1"], ["bb", "a1"]),
    "braces": ({"pattern": "^{[a1]+}$"}, ["{a1}"], ["{b}"]),
    "draft 4 bounds": (
        DRAFT_4
        | INTEGER
        | {"minimum": 1, "exclusiveMinimum": True, "maximum": 9, "exclusiveMaximum": False},
        [2, 9],
        [1, 10],
    ),
    "draft 7 tuples": (
        DRAFT_7 | {"items": [INTEGER, STRING], "additionalItems": False},
        [[1, "a"], [1]],
        [["a"], [1, "a", 1]],
    ),
    "ids and anchors": (
        {
            "$id": "https://example.org/root.json",
            "prefixItems": [{"$ref": "part.json"}, {"$ref": "#word"}],
            "items": False,
            "$defs": {
                "n": {"$anchor": "word", "type": "string"},
                "p": {"$id": "part.json", "$ref": "#/$defs/n", "$defs": {"n": INTEGER}},
            },
        },
        [[1, "a"]],
        [["a"], [1, 1]],
    ),
    "bounds beyond 64 bits": (
        INTEGER | {"minimum": 2**53 + 1, "maximum": 2**64 - 1, "title": f'"{2**64}'},
        [2**53 + 1, 2**63 - 1],
        [2**53],
    ),
    "lengths that choose a branch": (
        {"anyOf": [strict(s={"maxLength": n}, n={"const": n}) for n in (1, 3, 2)]},
        [{"s": "ab", "n": 2}, {"s": "ab", "n": 3}, {"s": "", "n": 1}],
        [{"s": "ab", "n": 1}, {"s": "abcd", "n": 3}],
    ),
}


@pytest.mark.parametrize(("schema", "good", "bad"), MEANINGS.values(), ids=MEANINGS)
def test_schemas_as_libraries_write_them(schema, good, bad):
    assert accepts(schema, map(json.dumps, good + bad)) == [True] * len(good) + [False] * len(bad)
    valid = {key: value for key, value in schema.items() if value is not None}
    assert [text for text in samples(schema, 15) if not fits(valid, text)] == []


def random_schema(draw, depth=0):
    def part():
        return random_schema(draw, depth + 1)

    def parts():
        return [part() for _ in range(draw.randint(1, 3))]

    def names():
        return draw.sample("abc", draw.randint(1, 2))

    constants = [None, True, 0, 1, 2.5, "", "a", "ab", [], [1], {}, {"a": 1}]
    types = ["null", "integer", "number", "string", "array", "object", "object"]
    plain = {
        "type": lambda: draw.choice(types),
        "enum": lambda: draw.sample(constants, 4),
        "const": lambda: draw.choice(constants),
        "required": names,
        "pattern": lambda: draw.choice(["^a", "^[ab]{0,3}$"]),
        "uniqueItems": lambda: True,
        "dependentRequired": lambda: {draw.choice("abc"): names()},
        "propertyNames": lambda: draw.choice([{"enum": names()}, {"maxLength": 1}]),
    }
    counts = "minimum exclusiveMaximum minLength maxLength minItems maxItems minProperties"
    plain |= dict.fromkeys([*counts.split(), "maxProperties"], lambda: draw.randint(0, 2))
    nested = dict.fromkeys(["anyOf", "allOf", "oneOf", "prefixItems"], parts)
    nested |= dict.fromkeys(["not", "items", "additionalProperties", "if", "then"], part)
    nested["properties"] = lambda: {name: part() for name in names()}
    nested["patternProperties"] = lambda: {draw.choice(["^a", "^[ab]"]): part()}
    if depth and draw.random() < 0.1:
        return draw.random() < 0.3
    pool = [*plain, "type", "type", "required"]
    chosen = draw.sample(pool, draw.randint(0, 2))
    chosen += draw.sample([*nested, "oneOf", "properties", "properties"], max(0, 2 - depth))
    return {keyword: (plain | nested)[keyword]() for keyword in chosen}


def finished_replies(schemas, count):
    """The schemas that are accepted strictly, and the replies to them that end."""
    requests = [{"schema": json.dumps(s), "sample": seed} for s in schemas for seed in range(count)]
    answers = ask(TINY, requests)
    pairs = zip((s for s in schemas for _ in range(count)), answers, strict=True)
    replies = [(s, bytes(answer["text"])) for s, answer in pairs if answer.get("may_end")]
    return sum("error" not in answer for answer in answers[::count]), replies


def test_random_combinations_of_keywords_give_replies_that_fit():
    draw = random.Random(3)
    accepted, replies = finished_replies([random_schema(draw) for _ in range(400)], 5)
    assert accepted > 200 and len(replies) > 4 * accepted
    assert [(schema, text) for schema, text in replies if not fits(schema, text)] == []


def test_real_schemas():
    with gzip.open(shared("fixtures/schemas.jsonl.gz")) as lines:
        schemas = [json.loads(line)["schema"] for line in lines]
    accepted, replies = finished_replies(schemas, 1)
    assert accepted >= 0.85 * len(schemas) and len(replies) > 0.9 * accepted
    assert [text for schema, text in replies if not fits(schema, text)] == []
    lenient = ask(TINY, [{"schema": json.dumps(s), "read": [], "lenient": True} for s in schemas])
    assert [answer for answer in lenient if "error" in answer] == []
    assert sum(answer["unenforced"] is None for answer in lenient) == accepted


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
    "uri": (
        fully(r"[A-Za-z][A-Za-z0-9+.-]*:([\w.~!$&'()*+,;=:@/?#-]|%[0-9A-Fa-f]{2})+"),
        ["https://me@example.org:80/a/b%20c?d=e#f", "urn:isbn:0451450523", "file:///etc"],
        ["example.org", "http://a b", "http://a/%zz", "a:b#c#d"],
    ),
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


def test_a_dash_before_a_class_stands_for_itself():
    assert accepts({"pattern": r"^[a-\d]+$"}, ['"a-1"', '"b"']) == [True, False]


def test_documents_are_allowed_in_the_usual_layouts():
    document = {"a": [1, -2.5e-7, 0, True, None, {}], 'é😀\n"/': {"": [[], "\x00\u2028\uffff"]}}
    layouts = [{}, {"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}]
    texts = [json.dumps(document, ensure_ascii=a, **way) for way in layouts for a in (True, False)]
    assert all(accepts({"type": "object", "x-indent": True}, texts))
    assert accepts({"type": "object"}, texts) == [True] * 2 + [False] * 4 + [True] * 2


ABC = {"properties": dict.fromkeys("abc", INTEGER)}

# The last byte of each is the first that is refused.
DEAD_ENDS = [
    ({"x-indent": True}, [b" ", b"\n", b"[  ", b"[\n\n", b"[\n" + b" " * 33, b'{"a" ', b"{} "]),
    ({}, [b" ", b"\n", b"[ ", b"[1 ", b"[1,  ", b"[1,\n", b'{"a":  ']),
    (
        array({"enum": ["a", "ab", 1, 12]}, uniqueItems=True),
        [b'["a","a"', b'["ab","a","', b"[1,1]"],
    ),
    (array({"type": "boolean"}, uniqueItems=True), [b"[true,t", b"[true,false,"]),
    (ABC | {"minProperties": 2}, [b"{}", b'{"c', b'{"a":1}']),
    (ABC | {"maxProperties": 2, "required": ["c"]}, [b'{"a":1,"b']),
    ({}, [b"[1,]", b"{} ", b"01", b"[1.]", b"1" * 19]),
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


WORDS = ["".join(letters) for letters in itertools.product("aeinorstuh", repeat=4)]


@pytest.mark.parametrize(
    "schema",
    [
        strict(word={"enum": WORDS}),
        array({"enum": WORDS}, minItems=3, maxItems=5),
        array({"enum": WORDS}, minItems=3, maxItems=5, uniqueItems=True),
        strict(word={"anyOf": [{"const": word} for word in WORDS]}),
    ],
    ids=["property", "items", "set", "anyOf"],
)
def test_an_enum_of_ten_thousand_words(schema):
    assert [text for text in samples(schema, 4) if not fits(schema, text)] == []


def test_a_thousand_tagged_branches():
    schema = {"oneOf": [strict(kind={"const": f"k{i}"}, size=INTEGER) for i in range(1000)]}
    assert accepts(schema, ['{"kind": "k999", "size": 1}']) == [True]


# A schema, the keywords that leniency leaves out, a document that it allows, and one it refuses.
UNENFORCEABLE = [
    (array(STRING, uniqueItems=True), "uniqueItems", ["a", "a"], [1]),
    (array(STRING, contains={"const": "a"}, maxItems=1), "contains", [], ["a", "a"]),
    ({"pattern": "a(?=b)", "maxLength": 1}, "pattern", "x", "ab"),
    ({"pattern": "(a)\\1", "format": "date"}, "pattern", "2024-01-31", "aa"),
    ({"pattern": "a[ab]{40}$", "type": "string"}, "pattern", "", 1),
    (
        {"prefixItems": [{"pattern": f"(a{{999}}){{20}}{i}"} for i in range(9000)]},
        "pattern",
        ["x"],
        [1],
    ),
    ({"minLength": 30000}, "minLength", "", 1),
    ({"oneOf": [{"format": "ipv4"}, {"format": "hostname"}]}, "oneOf", "a.b", "a b"),
    ({"oneOf": [STRING, STRING]}, "oneOf", "", 1),
    (INTEGER | {"not": {"multipleOf": 2}}, "not", 2, ""),
    ({"minProperties": 2}, "minProperties", {"a": 1, "b": 2}, {"a": 1}),
    ({"properties": {"b": {}}, "minProperties": 2}, "minProperties", {"b": 1}, 1),
    (strict(a={"$ref": "other.json"}), "$ref", {"a": [1]}, {}),
    ({"items": {"multipleOf": 1e-20}, "contains": {}}, "multipleOf, contains", [1], [""]),
    ({"enum": [1, 2**64]}, "const", 1, 2),
]


@pytest.mark.parametrize(("schema", "names", "good", "bad"), UNENFORCEABLE)
def test_leniency_enforces_the_rest_and_names_what_it_leaves_out(schema, names, good, bad):
    requests = [
        {"schema": json.dumps(schema), "read": list(json.dumps(value).encode()), "lenient": lenient}
        for value, lenient in [(good, False), (good, True), (bad, True)]
    ]
    refused, allowed, denied = ask(TINY, requests)
    assert f"`{names.split(', ')[-1]}`" in refused["error"]
    assert (allowed["unenforced"], allowed["may_end"], denied["may_end"]) == (names, True, False)


def test_leniency_gives_up_a_count_that_the_named_properties_cannot_meet():
    schema = json.dumps({"properties": {"a": False, "b": {}}, "minProperties": 2})
    [answer] = ask(TINY, [{"schema": schema, "read": list(b'{"b":1}'), "lenient": True}])
    assert (answer["unenforced"], answer["may_end"]) == ("minProperties", True)


REFUSED = [
    (strict(tags=array(STRING, uniqueItems=True)), 'at "tags": the keyword `uniqueItems`'),
    ({"oneOf": [INTEGER, NUMBER]}, "`oneOf` cannot be enforced: its branches overlap"),
    # Draft 4 has no `const`, so to a validator every branch fits.
    (DRAFT_4 | {"oneOf": [strict(k={"const": 1}), strict(k={"const": 2})]}, "no document"),
    ({"dependentRequired": {"a": [1]}}, "must be names"),
    ({"type": "text"}, "`type` must be"),
    ({"minItems": -1}, "`minItems` must be"),
    ({"required": [1]}, "`required` must be"),
    ({"items": 3}, "a schema must be an object"),
    ({"$ref": "other.json"}, "points to another document"),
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
    ({"prefixItems": [{}] * 100001}, "too many parts"),
    ({"title": "x" * 2**20}, "the limit is 1048576"),
    (
        {"allOf": [{"anyOf": [{"minItems": i}, {"maxItems": 99}]} for i in range(40)]},
        "too many alt",
    ),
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
    assert "`contains`" in refusal("run", tiny, "-p", "a", "--json-schema", '{"contains": {}}')


def test_a_reply_has_no_blanks_before_it(tiny):
    reply = run_json("run", tiny, "-p", "ROMEO:", "-j", '{"enum": ["happy", "sad"]}')
    assert reply["text"] in ('"happy"', '"sad"')
