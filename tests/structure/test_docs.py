"""The links in the docs lead somewhere, and the README leads to every page."""

import re

import pytest
from support.program import ROOT

README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def local_links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def broken_links(page):
    for link in local_links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", [README, *DOCS], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in local_links(README)}
    assert DOCS
    assert [page.name for page in DOCS if page not in linked] == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `.trit` file\n[a](#the-trit-file) [b](page.md#gone) [c](gone.md) `x[i](y)`\n"
        "```sh\n# gone\n```\n"
    )
    assert list(broken_links(page)) == ["page.md#gone", "gone.md"]
