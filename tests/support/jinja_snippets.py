"""Small templates that between them use the whole language. Each line of a block is one."""

VARIABLES = {
    "s": " Hé, wörld!\n",
    "csv": "a,b,,c",
    "n": 7,
    "x": 2.5,
    "nothing": None,
    "xs": [3, 1, 2],
    "words": ["b", "A", "a", "B"],
    "d": {"z": 1, "a": [True, None, "q\"'"], "items": {"k": "é\U0001f642\x7f\x01\t"}},
    "people": [{"name": "Bo", "age": 3}, {"name": "al", "age": 3}, {"name": "Cy", "age": 1, "v": 0}],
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

EXPRESSIONS = r"""
'a' "b" 'c', '\n\t\\\'\"\x41\u00e9\U0001F642\101\0\q'
1_000, 0x1F, 0o17, 0b11, 1.50, 1e3, 2.5E-3, 1_0.0_1
1e16, 1e15, 1.5e-5, 0.0001, 0.1 + 0.2, 1 / 3, -0.0, 1e308 * x, 5e-324, 123456789012345.678
true, True, false, none, None, (), (1,), [1, 2,], {1: 2, 'a': (3, 4), 1: 5}, [missing]
["'", '"', '\'"', '\xa0\u200b\xad é\x7f'], d
1 + 2 * 3 - 4 / 8, 2 ** 3 ** 2, -2 ** 2, 2 ** -1, -n | abs, +n, --n, true + true, 2 * 3 ~ 4
7 // 2, -7 // 2, 7 // -2, -7 % 3, 7 % -3, 7.5 // 2, -7.5 % 2, n / 7, 2.0 ** 2
'a' + 'b', 'ab' * 2, 2 * 'c', 'a' * -1, xs + [4], xs * 2, (1,) + (2,), n ~ none ~ missing ~ xs
1 < 2 < 3, 1 < 3 < 2, 1 == 1.0 == true, 'a' <= 'b', 'é' > 'z', [1, 2] < [1, 3], xs >= xs, n != 7
xs == [3, 1, 2], xs == (3, 1, 2), {'a': 1, 'b': 2} == {'b': 2, 'a': 1}, missing == none
1 in xs, 'z' in d, 'ö' in s, '' in s, 4 not in xs, not 1 in xs, 1 in missing, missing in xs
0 or 'a', 1 and [], none or 0, not '', n or missing.a, 0 and missing.a, not n == 7
'a' if n else 'b', 'a' if not n, 1 if 0 else 2 if 0 else 3, ('a' if 0) is defined
xs[0], xs[-1], xs[3], xs[-4], xs.1, s[2], s[-2], s[99], d['z'], d.a[2], d.b, nothing.a, n[0]
d['items'], d.items is callable, people[0]['items'] is defined, d.update is defined, s.a
xs[1:], xs[:-1], xs[::-1], xs[::2], xs[5:], xs[-9:9], xs[2:0:-1], xs[2:1], xs[none:1], (1, 2)[1:]
s[1:3], s[::-1], s[-3:], s[1::3], s[3:1], ''[::-1], s[9:-99:-2]
s.strip(), s.lstrip(), s.rstrip('!\nd'), 'ééaé'.strip('é'), s.strip(''), s | trim, 'xax' | trim('x')
s.upper(), s.lower(), 'ßa ß'.upper(), "o'neil x-y 2b".title(), "o'neil x-y (z" | title, 'éA'.capitalize()
csv.split(','), csv.split(',', 1), csv.rsplit(',', 1), ''.split(','), 'a<>b'.split(sep='<>')
s.split(), ' a  b c '.split(none, 1), ' a  b c '.rsplit(maxsplit=1), ' '.split(), 'a '.split(none, 1)
'a\nb\r\nc\x0bd\n'.splitlines(), 'a\r\n\nb'.splitlines(true), ''.splitlines()
csv.partition(','), csv.rpartition(','), csv.partition('x'), csv.rpartition('x')
csv.replace(',', ';'), csv.replace(',', '', 2), 'é1'.replace('', '-'), n | replace(7, 8)
s.startswith(' H'), s.startswith(('x', 'H'), 1), s.endswith('\n'), s.endswith('x' * 99), s.startswith('')
s.find('w'), s.find('l', -4), s.rfind('l'), s.find('x'), s.index('ö'), csv.count(','), 'aaa'.count('aa')
csv.removeprefix('a,'), csv.removesuffix('c'), csv.removeprefix('b'), '-'.join(words), 'x'.join('ab')
'a'.center(4), 'ab'.center(5, '*'), 'é'.ljust(3), 'a'.rjust(3, '.'), '-4'.zfill(4), 'a' | center(3)
'é'.isalpha(), 'a1'.isalnum(), '12'.isdigit(), ''.isdigit(), 'a1'.islower(), 'Ab'.isupper(), ' '.isspace()
'%s %d %5.1f %r %%' % ('a', x, x, 'b'), '%(z)s' % d, '%s' % xs, '%-3s|%03d|%+d|%x' % ('é', -n, n, 255)
'%s-%s' | format(1, none), '%(a)s' | format(a=1), '%.2s %e %g' % (s, x, 1e-5)
'{} {}'.format(1, xs), '{1}{0}{{}}'.format('a', 'b'), '{a!r}'.format(a='x'), '{:.2f}'.format(x)
'{:>4}|{:*^5}|{:3}|{:3}|{:03d}'.format('a', 'b', 'c', n, n)
d.get('z'), d.get('b'), d.get('b', 2), d.keys() | list, d.values() | list, d.items() | list, d.copy()
xs.index(2), xs.count(1), dict(a=1), dict(d, z=2), dict([(1, 2)]), dict(**people[0]), namespace(a=1)
range(3) | list, range(1, 8, 3) | list, range(3, 0, -1) | list, range(0) | length, range(*xs[1:]) | list
d | tojson, x | tojson, none | tojson, (1, 'a') | tojson, {1: 2, none: 3, false: 4} | tojson, '<&' | tojson
d | tojson(indent=2), [[], {}] | tojson(indent='\t'), xs | tojson(indent=0), (1e308 * x) | tojson
d | tojson(ensure_ascii=true, sort_keys=true, separators=(',', ':'))
missing | default(1), none | default(1), '' | default(1, true), missing | d, 0 | d(1, boolean=true)
s | length, d | count, missing | length, xs | first, s | last, [] | first, d | first, s | list, d | list
xs | join, xs | join(', '), people | join('/', attribute='name'), missing | join, xs | string
xs | sum, people | sum('age', 1), xs | min, words | max, words | max(true), people | min(attribute='age')
xs | sort, words | sort, words | sort(true), words | sort(case_sensitive=true), xs | reverse | list, s | reverse
people | sort(attribute='age,name'), people | sort(attribute='age', reverse=true)
d | dictsort, {'a': 2, 'B': 1} | dictsort(true), {'a': 2, 'b': 1} | dictsort(by='value'), d | items | list
words | unique | list, people | unique(attribute='age') | list, xs | batch(2) | list, xs | batch(2, 0) | list
people | map(attribute='name') | list, people | map(attribute='v', default=9) | list, none | map('x') | list
words | map('upper') | list, words | map('replace', 'a', 'x') | list, tree | map(attribute='n.0') | list
xs | select('odd') | list, xs | reject('>', 1) | list, [0, 1] | select | list, xs | select('in', [1]) | list
people | selectattr('age', 'equalto', 3) | list, people | rejectattr('v', 'defined') | first
'yes' if xs | select('none') else 'no', 'yes' if xs | select('none') | list else 'no'
'42' | int, ' -4.9 ' | int, 'x' | int(5), '0xff' | int(base=16), x | int, none | int, true | int, '1_0' | int
'1.5' | float, '.5e1' | float, '5.' | float, 'x' | float, n | float, xs | float(1), -x | abs
x | round, 3.5 | round, 2.675 | round(2), x | round(0, 'ceil'), x | round(method='floor'), 1250 | round(-2)
'a\n\nb' | indent, 'a\n\nb\n' | indent(2, true, true), 'a\nb' | indent('> '), '' | indent(first=true)
'foo bar baz qux' | truncate(9), 'foo bar baz qux' | truncate(9, true, '…', 0), 'foo bar baz' | truncate(9)
('<' | safe + '<') ~ '', ('<&"\'' | e | e) ~ '', '<' | safe ~ '<', ('<' + '>' | safe) ~ '', s | safe is escaped
d | attr('z'), namespace(a=1) | attr('a'), none | upper, n | capitalize
n is defined, missing is undefined, nothing is none, n is not none, true is boolean, true is integer
true is number, x is float, s is string, d is mapping, d is sequence, s is iterable, n is iterable
missing is iterable, missing is string, xs | select is sequence, range is callable, 1 is true, false is false
n is odd, n is even, n is divisibleby 7, n is eq 7, n is lt(8), 1 is in xs, n is ge n and n is ne 1
'a' is lower, 'A' is upper, nothing is sameas none, 1 is sameas true, xs is sameas xs, 'trim' is filter, 'x' is test
strftime_now('%Y|%d %b %B|%-d %F %% é')
"""

STATEMENTS = """
{% if n > 9 %}a{% elif n > 8 %}b{% elif n %}c{% else %}d{% endif %}{% if not n: %}e{% endif %}
{% if 0 %}{% else %}{% if 0 %}a{% endif %}b{% endif %}{% if 0 %}{{ n | nonsense }}{% endif %}
{% for i in xs %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.length }}{% endfor %}
{% for i in xs %}{{ loop.first, loop.last, loop.previtem, loop.nextitem, loop['depth'] }}{% endfor %}
{% for p in people %}{{ loop.cycle('a', 'b') }}{{ loop.changed(p.age) }}{% endfor %}
{% for i in xs if i > 1 %}{{ i, loop.index, loop.last, loop.length }}{% endfor %}
{% set ns = namespace(go=1) %}{% for i in xs if ns.go %}{{ i }}{% set ns.go = 0 %}{% endfor %}
{% for k, v in d.items() %}{{ k }}={{ v }}{% endfor %}{% for k in d %}{{ k }}{% endfor %}
{% for a, (b, c) in [(1, 'xy')] %}{{ a, b, c }}{% endfor %}{% for c in 'é🙂' %}{{ c }}.{% endfor %}
{% for i in [] %}a{% else %}b{% endfor %}{% for i in missing %}a{% endfor %}{% for i in 1, 2 %}{{ i }}{% endfor %}
{% for i in xs %}{% if i == 1 %}{% continue %}{% endif %}{{ i }}{% endfor %}
{% for i in xs %}{% for k in xs %}{{ loop.index }}{% break %}{% endfor %}{{ loop.index }}{% endfor %}
{% for i in xs %}a{% break %}{% else %}b{% endfor %}{% for i in xs %}a{% else %}b{% endfor %}
{% for t in tree recursive %}{{ t.n }}{{ loop.depth }}({{ loop(t.c) }}){% endfor %}
{% set a = 1 %}{% for i in xs %}{{ a }}{% set a = a + i %}{{ a }}{% endfor %}{{ a }}{{ i }}
{% for i in xs %}{% if loop.first %}{% set a = 1 %}{% endif %}[{{ a }}]{% endfor %}
{% if n %}{% set a, b = 1, 2 %}{% endif %}{{ a, b }}{% set n = n + 1 %}{{ n }}{% set t = 1, %}{{ t }}
{% set ns = namespace(a='', l=[]) %}{% for i in xs %}{% set ns.a = ns.a ~ i %}{% set ns.l = ns.l + [i] %}{% endfor %}{{ ns.a, ns.l, ns['a'], ns.b }}
{% set a = s + 'x' %}{% set b = a + 'y' %}{% set c = a + 'z' %}{{ a, b, c, b[:-1] + 'w', b }}
{% set a = xs + [4] %}{% set b = a + [5] %}{% set c = a + [6] %}{{ a, b, c, b[:-1] + [7], b }}
{% set a %}x{{ n }}{% set n = 1 %}{% endset %}{{ a }}{{ n }}{% set b | upper | trim %} y {% endset %}{{ b }}
{% filter upper | replace('A', 'b') %}a{{ s }}{% endfilter %}
{% with a = 1, n = n + 1, b = n %}{{ a, n, b }}{% endwith %}{{ a }}{{ n }}
{% generation %}a{% set n = 1 %}{{ n }}{% endgeneration %}{{ n }}
{% macro m(a, b=a + 1, c=none) %}{{ a, b, c }}{% endmacro %}{{ m(1) }}{{ m(1, c=3) }}{{ m(b=2) }}{{ m(*xs) }}
{% macro m(a) %}{{ a, varargs, kwargs }}{% endmacro %}{{ m(1, 2, 3, k=4) }}{{ m(**{'a': 1}) | length }}
{% macro f(k) %}{{ k }}{% if k %}{{ f(k - 1) }}{% endif %}{% endmacro %}{{ f(40) }}
{% macro a() %}{{ b() }}{{ late }}{{ i }}{% endmacro %}{% macro b() %}b{% endmacro %}{% set late = 1 %}{% for i in xs %}{{ a() }}{% endfor %}
{% for i in xs %}{% macro m() %}{{ i }}{% endmacro %}{{ m() }}{% endfor %}{{ m is defined }}
{% macro m(t) %}<{{ t }}{{ caller(n) }}>{% endmacro %}{% call(k) m('a') %}{{ k + 1 }}{% endcall %}
{% macro m() %}{{ caller() if caller else 'alone' }}{% endmacro %}{{ m() }}{% call m() %}b{% endcall %}
"""

WORKING = [
    *LAYOUT,
    *("{{ " + line + " }}" for line in EXPRESSIONS.strip().splitlines()),
    *STATEMENTS.strip().splitlines(),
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
    ("{{ xs[::0] }}", "step is zero"),
    ("{{ nothing | length }}", "the value is none"),
    ("{{ s | items | list }}", "a dict is needed, but the value is a string"),
    ("{{ s.split('') }}", "empty separator"),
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
