"""Small templates that between them use the whole language."""

from support.program import DATA

VARIABLES = {
    "s": " Hé, wörld!\n",
    "csv": "a,b,,c",
    "n": 7,
    "x": 2.5,
    "nothing": None,
    "xs": [3, 1, 2],
    "words": ["b", "A", "a", "B"],
    "d": {"z": 1, "a": [True, None, "q\"'"], "items": {"k": "é\U0001f642\x7f\x01\t"}},
    "people": [
        {"name": "Bo", "age": 3},
        {"name": "al", "age": 3},
        {"name": "Cy", "age": 1, "v": 0},
    ],
    "tree": [{"n": "a", "c": [{"n": "b", "c": [{"n": "c"}]}]}, {"n": "d"}],
}

LAYOUT = [
    "a\n",
    "a\n\n",
    "a\r\nb\rc{{ 'x\r\ny' }}\r\n",
    "  {% if n %}\n  b\n\t {% endif %}\n c",
    "a {% if n %} \nb {% endif %}c",
    "a\n  {%+ if n +%}\nb\n  {%- endif -%}\n\n c",
    "a\n  {{ n }}\n  {{- n -}}  \n b {{+ n }}",
    "a\n  {# c #}\nb {#- c -#} c\n {#+ {{ +#}\nd",
    "{{ n }}  {% set y = 1 %}b{% set y = 1 %}  {% set y = 1 %}\n  {% set y = 1 %}c",
    "a\u3000\xa0{{- n -}}\u2003\x1fb",
    " {% raw %}\n{{ a }} {% b %}\n  {% endraw %}\nc {%- raw -%} {# d {%- endraw -%} e",
    "{ a } }} %} #} {",
    "{{ {'a': {'b': 1}} }}{{ '}}' }}{% set y = '%}' %}{{ y }}",
    "{{ 'a\\\nb' }}{{\n n\n +\n 1\n}}",
    "a\n  ",
    "",
]


def lines(name):
    return (DATA / "jinja" / name).read_text(encoding="utf-8").splitlines()


WORKING = [
    *LAYOUT,
    *("{{ " + line + " }}" for line in lines("expressions.txt")),
    *lines("statements.txt"),
]

# Jinja2 refuses each of these too. With each, a part of our message.
FAILING = [
    ("{{ missing.a }}", "'missing' is undefined"),
    ("{{ d.b.c }}", "'b' is undefined"),
    ("{{ missing + 'a' }}", "'missing' is undefined"),
    ("{{ missing() }}", "'missing' is undefined"),
    ("{{ missing[1:] }}", "'missing' is undefined"),
    ("{{ missing | tojson }}", "'missing' is undefined"),
    ("{{ 'a' + n }}", "'+' does not work on a string and an integer"),
    ("{{ 'a' < n }}", "a string is needed, but the value is an integer"),
    ("{{ n in s }}", "a string is needed"),
    ("{{ n // 0 }}", "division by zero"),
    ("{{ +s }}", "a number is needed"),
    ("{{ 0 ** -1 }}", "division by zero"),
    ("{{ s.center(99, 'ab') }}", "one character"),
    ("{{ xs | slice(0) | list }}", "a count of at least 1"),
    ("{{ ['abc'] | urlencode }}", "pairs of a key and a value"),
    ("{{ {'a b': 1} | xmlattr }}", "'a b' cannot be an XML attribute's name"),
    ("{{ xs[::0] }}", "step is zero"),
    ("{{ nothing | length }}", "the value is none"),
    ("{{ s | items | list }}", "a dict is needed, but the value is a string"),
    ("{{ s.split('') }}", "empty separator"),
    ("{{ s | wordwrap(0) }}", "a width of at least 1"),
    ("{{ s.replace('a') }}", "'replace' needs the argument 'new'"),
    ("{{ s | trim(sides=1) }}", "'trim' is given an argument that it does not take"),
    ("{{ '%s %s' % n }}", "does not fit its values"),
    ("{{ xs.append(1) }}", "'append' is not allowed"),
    ("{{ d.update(a=1) }}", "'update' is not allowed"),
    ("{{ s.__class__.__mro__ }}", "'__class__' is undefined"),
    ("{{ n | nonsense }}", "no filter named 'nonsense'"),
    ("{{ n is nonsense }}", "no test named 'nonsense'"),
    ("{{ range(100001) }}", "limit of 100000 numbers"),
    ("{{ raise_exception('No ' ~ n) }}", "it refuses this conversation: No 7"),
    ("{% set d.a = 1 %}", "a namespace is needed, but the value is a dict"),
    ("{% set a, b = xs %}", "too many values to unpack"),
    ("{% for i in n %}{% endfor %}", "the value is an integer"),
    ("{% for i in xs %}{{ loop(xs) }}{% endfor %}", "marked recursive"),
    ("{% macro m() %}{% endmacro %}{{ m(1) }}", "'m' is given too many arguments"),
    ("{% macro m(a) %}{% endmacro %}{{ m(1, a=1) }}", "no use for the argument 'a'"),
    ("{% include 'other' %}", "but found 'include'"),
    ("{% break %}", "belong in the body of a loop"),
    ("{% endif %}", "'endif' belongs to no open block"),
    ("{% for i in xs %}{% endif %}", "expected 'endfor', but found 'endif'"),
    ("{% if n %}", "expected 'endif', but the template ends"),
    ("{{ }}", "expected an expression, but found '}}'"),
    ("{{ n n }}", "expected '}}', but found 'n'"),
    ("{{ n ? 1 }}", "unexpected character '?'"),
    ("{{ (n }}", "never closed"),
    ("{{ 'a }}", "a string is never closed"),
    ("{{ '\\x4' }}", "names no character"),
    ("{# a", "a comment is never closed"),
    ("{% raw %} a", "{% raw %} is never closed"),
]
