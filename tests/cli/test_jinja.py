"""The Jinja interpreter: the language against Jinja2, the marks on input, and the limits."""

import random
import re

import pytest
from jinja2.defaults import DEFAULT_FILTERS, DEFAULT_TESTS
from support.jinja2_reference import compiled
from support.jinja_snippets import FAILING, VARIABLES, WORKING
from support.program import ROOT
from support.text_driver import TINY, ask, ask_capped


def run(source, **variables):
    return ask(TINY, [{"jinja": source, "variables": variables}])[0]


@pytest.mark.parametrize("source", WORKING, ids=lambda source: source[:40])
def test_a_snippet_renders_as_in_jinja2(source):
    answer = run(source, **VARIABLES)
    assert answer.get("text", answer) == compiled(source).render(VARIABLES)


@pytest.mark.parametrize(("source", "cause"), FAILING)
def test_what_jinja2_refuses_is_refused_with_its_line_and_cause(source, cause):
    with pytest.raises(Exception, match="."):
        compiled(source).render(VARIABLES)
    error = run("{# one\n#}{{ 'two\n' }}\n" + source, **VARIABLES)["error"]
    assert error.startswith("line 4 of the chat template: ")
    assert cause in error


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ cycler(1, 2).next() }}", "'cycler' is undefined"),
        ("{{ 'a'.casefold() }}", "'casefold' is undefined"),
        ("{% block a %}{% endblock %}", "found 'block'"),
        ("{{ 'z' | int(base=36) }}", "from 2 to 16"),
        ("{{ '%.3d' % 5 }}", 'the format "%.3d" is not supported'),
        ("{{ '{:.2}'.format(1.0) }}", 'the format "{:.2}" is not supported'),
    ],
)
def test_what_only_jinja2_can_do_is_refused_by_name(source, cause):
    compiled(source).render()
    assert cause in run(source)["error"]


def test_the_manual_lists_each_of_jinjas_filters_as_supported_or_refused():
    manual = (ROOT / "docs/templates.md").read_text(encoding="utf-8")
    row = next(line for line in manual.splitlines() if line.startswith("| filters |"))
    supported, refused = (set(re.findall("`(.*?)`", cell)) for cell in row.split("|")[2:4])
    assert supported | refused == set(DEFAULT_FILTERS)
    known = "{{ filters | reject('filter') | list }}{{ tests | reject('test') | list }}"
    assert run(known, filters=list(supported), tests=list(DEFAULT_TESTS))["text"] == "[][]"
    for name in refused:
        assert f"'{name}' is not supported" in run("{{ 1 | " + name + " }}")["error"]


def assert_all_render_as_in_jinja2(source, cases):
    answers = ask(TINY, [{"jinja": source, "variables": case} for case in cases])
    template = compiled(source)
    for case, answer in zip(cases, answers, strict=True):
        assert answer.get("text", answer) == template.render(case), case


def random_text(rng):
    pieces = ["a", "wörd", "to", "7", "-", "-", "--", " ", " ", "\t", "\xa0", ",", "'", "_", "\n"]
    return "".join(rng.choices(pieces, k=rng.randrange(60)))


def test_wordwrap_breaks_where_jinja2_does():
    rng = random.Random(1)
    cases = [
        {"s": random_text(rng), "width": width, "long": long, "hyphens": hyphens}
        for width in [*range(1, 13)] * 10
        for long in (True, False)
        for hyphens in (True, False)
    ]
    assert_all_render_as_in_jinja2("{{ s | wordwrap(width, long, '|', hyphens) }}", cases)


def test_pprint_breaks_where_jinja2_does():
    rng = random.Random(1)

    def value(depth):
        kind = rng.randrange(4 if depth else 2)
        if kind < 2:
            return random_text(rng) if kind else rng.choice([None, 1.5, 10**15])
        items = [value(depth - 1) for _ in range(rng.randrange(4))]
        return items if kind == 2 else {random_text(rng)[:12]: item for item in items}

    cases = [{"v": value(3)} for _ in range(300)]
    assert_all_render_as_in_jinja2(
        "{{ v | pprint }}{{ (v,) | pprint }}{{ (v, 1) | pprint }}", cases
    )


def test_an_error_in_a_macro_gives_the_macros_line():
    source = "{% macro m() %}\n{{ a.b }}\n{% endmacro %}\n{{ m() }}"
    assert run(source)["error"].startswith("line 2 ")


# The input is all letters of one alphabet, and the template's own text of another.
@pytest.mark.parametrize(
    "expression",
    [
        "'a' + s + 'b' ~ s",
        "('a' + s)[::-1], ('ab' + s)[1:3], ('a' + s)[1], ('a' + s) * 2, ('a' + s) | list",
        "(' a' + s + ' ') | trim, ('a' + s + 'b').strip('aб'), ('a' + s).center(9)",
        "('a,' + s + ',b').split(','), ('a' + s).partition('б'), ('a\n' + s).splitlines()",
        "('a' + s).replace('б', 'b'), 'aba'.replace('b', s), s.join(['a', 'b']), [s, 'a'] | join",
        "('a' + s) | upper, ('a ' + s) | title, (s + 'A').capitalize(), ('<' + s) | e",
        "d | tojson, {'a': d} | tojson(indent=1), d | string, d | list, d | dictsort",
        "'a%sb' % s, 'a{}{x}'.format(s, x=s), (s + '%d') % 1, (s + '{}').format(1)",
        "('a\n' + s) | indent(s), ('a' + s * 9) | truncate(9, true), strftime_now(s + '%Y')",
        "('a ' + s) | wordwrap(2), ['a', (s + ' ') * 30] | pprint, ('a' + s).swapcase()",
        "{'a': s} | xmlattr, ('<' + s) | forceescape, [s, 'a'] | groupby(0), s | slice(2) | list",
        "[s, 'a'] | sort | map('lower') | unique | list, m(s), captured, ns.a",
    ],
)
def test_input_is_marked_wherever_it_goes_and_nothing_else_is(expression):
    opening = (
        "{% macro m(a) %}a{{ a }}{% endmacro %}{% set captured %}a{{ s }}{% endset %}"
        "{% set ns = namespace(a='a') %}{% set ns.a = ns.a + s %}"
    )
    answer = run(opening + "{{ " + expression + " }}", s="бвГ", d={"ключ": ["да", 1]})
    assert answer["marked"] == "".join(re.findall("[\u0400-\u04ff]", answer["text"])) != ""


def test_an_escape_is_marked_like_its_character():
    answer = run("{{ s | tojson(true) }}{{ [s] }}{{ s | e }}", s="<é\n")
    assert answer["marked"] == "<\\u00e9\\n" + "<é\\n" + "&lt;é\n"
    assert run("{{ ('&' + s) | urlencode }}", s="<é")["marked"] == "%3C%C3%A9"


GROW = (
    "{% set ns = namespace(a=START) %}{% for _ in range(99999) %}{% set ns.a = NEXT %}{% endfor %}"
)


def grown(start, following):
    return GROW.replace("START", start).replace("NEXT", following)


LIMITS = {
    "loops": ("{% set r = range(9999) %}" + "{% for _ in r %}" * 3 + "{% endfor %}" * 3, "steps"),
    "searches": ("{{ 'a' * 99999 + 'b' in 'a' * 999999 }}", "steps"),
    "recursion": ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "levels"),
    "recursive loop": ("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}", "levels"),
    "brackets": ("{{ " + "(" * 9999 + "1" + ")" * 9999 + " }}", "levels"),
    "blocks": ("{% if 1 %}" * 9999 + "{% endif %}" * 9999, "levels"),
    "chain": ("{{ 1" + " + 1" * 9999 + " }}", "levels"),
    "nested value": (grown("[]", "[ns.a]") + "{{ ns.a }}", "levels"),
    "cycle": ("{% set ns = namespace() %}{% set ns.a = ns %}{{ ns }}", "levels"),
    "output": ("{% for _ in range(99999) %}" + "a" * 999 + "{% endfor %}", "writes more"),
    "doubled string": (grown("'a'", "ns.a + ns.a"), "writes more"),
    "doubled list": (grown("[1]", "ns.a + ns.a"), "bytes of memory"),
    "copies": (grown("'a' * 99999", "'a' + ns.a"), "bytes of memory"),
    "integer": ("{{ 2 ** 63 }}", "64 bits"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_template_cannot_run_away(name):
    source, limit = LIMITS[name]
    assert limit in ask_capped(TINY, {"jinja": source, "variables": {}}, megabytes=320)["error"]


def test_appending_in_a_loop_stays_within_the_limits():
    source = grown("''", "ns.a + 'abcdefghij'") + "{{ ns.a | length }} "
    source += grown("[]", "ns.a + [1]") + "{{ ns.a | length }}"
    assert run(source)["text"] == "999990 99999"


def test_the_limits_grow_with_the_input():
    assert run("{{ (s + s) | length }}", s="a" * 10_000_000)["text"] == "20000000"
