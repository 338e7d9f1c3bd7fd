"""What the server does for the chat page: its files, and Markdown. tests/clients has the page."""

import random
from html.parser import HTMLParser

import pytest
from support.program import ROOT

WEB = ROOT / "src/server/page/web"
TAGS = set(
    "a blockquote br code del em h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr "
    "ul".split()
)
ATTRIBUTES = {"a href", "ol start", "pre data-language", "td class", "th class"}


def render(server, markdown):
    response = server.request("POST", "/markdown", markdown.encode())
    assert response.status == 200, response.body
    assert response.headers["Content-Type"] == "text/plain; charset=utf-8"
    return response.body.decode()


def unsafe_parts(html):
    found = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            found.extend({tag} - TAGS)
            for name, value in attributes:
                if f"{tag} {name}" not in ATTRIBUTES:
                    found.append(name)
                if name == "href" and value.lower().split(":")[0] not in (
                    "http",
                    "https",
                    "mailto",
                ):
                    found.append(value)

    Parser().feed(html)
    return found


def test_every_file_is_served_under_the_policy(server):
    for file in WEB.iterdir():
        response = server.get("/" if file.name == "index.html" else f"/{file.name}")
        assert response.body == file.read_bytes()
        policy = response.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';")
        assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("", ""),
        ("*a* **b** ~~c~~", "<p><em>a</em> <strong>b</strong> <del>c</del></p>"),
        ("# a\n## b\n###### c\n---", "<h3>a</h3><h4>b</h4><h6>c</h6><hr>"),
        ("Việt\r\nnam", "<p>Việt<br>nam</p>"),
        ("3. a\n   - b", '<ol start="3"><li>a<ul><li>b</li></ul></li></ol>'),
        ("- [x] a\n- [ ] b", "<ul><li>&#x2611; a</li><li>&#x2610; b</li></ul>"),
        (
            "> `a<b` &copy; & \0",
            "<blockquote><p><code>a&lt;b</code> &copy; &amp; &#xFFFD;</p></blockquote>",
        ),
        ("```c\n&lt; *a*\n```", '<pre data-language="c"><code>&amp;lt; *a*\n</code></pre>'),
        ("```\nunfinished", '<pre data-language=""><code>unfinished\n</code></pre>'),
        (
            "| a |\n|--:|\n| b |",
            '<table><thead><tr><th class="right">a</th></tr></thead>'
            '<tbody><tr><td class="right">b</td></tr></tbody></table>',
        ),
        ("[a](https://b.example/?c&d)", '<p><a href="https://b.example/?c&amp;d">a</a></p>'),
        ("<a@b.example>", '<p><a href="mailto:a@b.example">a@b.example</a></p>'),
        ("<b>a</b>", "<p>&lt;b&gt;a&lt;/b&gt;</p>"),
        ("[a](javascript:b)", "<p>a (javascript:b)</p>"),
        ("![a](http://b.example)", '<p><a href="http://b.example">[image] a</a></p>'),
        ("[![a](http://b)](http://c)", '<p><a href="http://c">[image] a (http://b)</a></p>'),
    ],
)
def test_markdown_becomes_html(server, markdown, html):
    assert render(server, markdown) == html


RISKY = [
    "<script>a</script>",
    "<div>\n<img src=a onerror=b>\n</div>",
    "[a](JaVaScRiPt:b) <javascript:c> [d](&#106;avascript:e) [f](<\tjavascript:g>)",
    "[a](data:text/html,b) [c](//d.example) [e](/metrics) [f][g]\n\n[g]: vbscript:h",
    '[a](http://b"onclick="c) [d](<http://e&quot; onclick=&quot;f> "g")',
    '```a"onclick="b\nc\n```',
    "![a](/icon.svg) ![b *c* ![d](e)](http://f)",
    "|<b>a</b>|[b](c:d)|\n|---|---|\n|- [x] `<`|",
]


def test_no_text_becomes_a_script_an_image_or_a_strange_link(server):
    """Replies are also rendered while unfinished, so pieces are tried too, alone and joined."""
    pick = random.Random(0)
    pieces = [text[:size] for text in RISKY for size in range(1, len(text) + 1)]
    joined = ["".join(pick.choices(pieces, k=8)) for _ in range(100)]
    for text in pieces + joined:
        assert unsafe_parts(render(server, text)) == [], text


def test_unsafe_html_would_be_found():
    html = '<img><a href="&#106;avascript:a" onclick="b">'
    assert unsafe_parts(html) == ["img", "javascript:a", "onclick"]


def test_sizes_are_limited(server):
    assert render(server, "a" * 65536)
    long_link_used_often = f"[a]: http://{'b' * 20_000}\n\n" + "[a]\n\n" * 5000
    wide_table = "|a" * 5000 + "\n" + "|---" * 5000 + "\n" + "a\n" * 5000
    for text in ("a" * 65537, long_link_used_often, wide_table):
        response = server.request("POST", "/markdown", text)
        # Newer versions of md4c refuse such links and tables themselves, and leave them as text.
        assert len(response.body) < 1 << 20
        if response.status != 200 or len(text) > 65536:
            assert "over the limit" in response.error(413)["message"]
