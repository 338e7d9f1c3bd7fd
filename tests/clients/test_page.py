"""The chat page, in Debian's headless Chromium."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.server import PATIENCE, user

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>&amp;'

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))


@pytest.fixture
def visit(browser):
    """Opens a server's page, which may neither throw nor ask for anything from elsewhere."""
    pages, problems = [], []

    def open_page(server, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith(server.url) or problems.append(r.url))
        page.on("console", lambda m: "Security Policy" in m.text and problems.append(m.text))
        page.goto(server.url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.get_by_role("button", name="Send").click()


def replies(page, count):
    """The texts of the replies, once `count` of them are complete."""
    expect(page.locator(".assistant:not([aria-busy])")).to_have_count(count)
    return page.locator(".assistant .text").all_text_contents()


def test_the_menu_chooses_among_several_models(visit, serve, tiny, thinker):
    page = visit(serve(tiny, thinker, "-n", 4))
    page.get_by_label("Model", exact=True).select_option("thinker")
    with page.expect_request("**/v1/chat/completions") as sent:
        send(page, "Speak.")
    assert sent.value.post_data_json["model"] == "thinker"
    replies(page, 1)


def test_a_conversation_shows_what_the_api_gives(visit, server):
    page = visit(server)
    expect(page.locator("#model")).to_have_text("tiny")
    page.get_by_role("button", name="Settings").click()
    for label, value in {
        "System message": "Rhyme",
        "Temperature": "0",
        "Most tokens": "12",
    }.items():
        page.get_by_label(label).fill(value)

    history = [{"role": "system", "content": "Rhyme"}, user("Good\nmorrow")]
    history += [server.chat(*history)["choices"][0]["message"], user("And then?")]
    history += [server.chat(*history)["choices"][0]["message"]]
    for key in ("Good", "Shift+Enter", "morrow", "Enter"):
        box = page.get_by_label("Message", exact=True)
        box.press(key) if "Enter" in key else box.press_sequentially(key)
    replies(page, 1)
    with page.expect_request("**/completions") as request:
        send(page, "And then?")
    assert replies(page, 2) == [history[2]["content"], history[4]["content"]]
    sent = request.value.post_data_json["messages"]
    assert [m["content"] for m in sent] == [m["content"] for m in history[:4]]
    expect(page.locator(".speed").last).to_have_text(re.compile("^12 tokens.*cut off"))

    page.get_by_role("button", name="New chat").click()
    send(page, "Good\nmorrow")
    assert replies(page, 1) == [history[2]["content"]]


def test_a_reply_streams_with_its_speed_until_it_is_stopped_or_broken(visit, serve, roomy):
    server = serve(roomy, "--ignore-eos", "--seed", 1)
    page = visit(server)
    speed = page.locator(".speed").last
    send(page, "Speak")
    expect(speed).to_have_text(re.compile(r"\d\d tokens · [\d.]+ tokens/s$"))
    page.get_by_role("button", name="Stop").click()
    expect(speed).to_contain_text("stopped")
    server.await_metrics(requests_cancelled_total=1, slots_busy=0)

    send(page, "Go on")
    expect(speed).to_have_text(re.compile("tokens/s$"))
    server.process.kill()
    server.process.wait()
    expect(speed).to_contain_text("interrupted")
    expect(page.get_by_role("alert")).to_be_visible()


def test_text_of_the_user_and_of_the_model_stays_text(visit, serve, tiny):
    server = serve(tiny, "--json-schema", json.dumps({"const": MARKUP}), "--alias", MARKUP)
    page = visit(server)
    send(page, MARKUP)
    assert [json.loads(text) for text in replies(page, 1)] == [MARKUP]
    expect(page.locator(".user")).to_have_text(MARKUP)
    expect(page.locator("#model")).to_have_text(MARKUP)
    assert page.locator("#log img, b").count() == 0


def test_a_refused_message_is_given_back(visit, server):
    page = visit(server)
    send(page, "a " * 600 + "end")
    expect(page.get_by_role("alert")).to_contain_text("no longer fits")
    expect(page.get_by_label("Message", exact=True)).to_have_value("a " * 600 + "end")
    expect(page.locator(".user")).to_have_count(0)


def test_it_asks_for_the_key(visit, serve, tiny):
    server = serve(tiny, "--api-key", "sesame", "-n", 4, "--seed", 1)
    page = visit(server)
    expect(page.get_by_role("alert")).to_contain_text("needs an API key")
    page.get_by_label("API key").fill("sesame")
    send(page, "Open")
    assert replies(page, 1)[0]
    expect(page.locator("#model")).to_have_text("tiny")


def test_it_fits_a_phone(visit, serve, tiny):
    server = serve(tiny, "-n", 300, "--ignore-eos", "--seed", 1, "--alias", "long-name-" * 8)
    page = visit(server, **PHONE)
    send(page, "W" * 100)
    replies(page, 1)
    for selector in ("#clear", "#send", ".speed"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    for selector in ("html", "main"):
        assert page.locator(selector).evaluate("e => e.scrollWidth") <= 360


def test_it_follows_the_colour_scheme(visit, server):
    def brightness(scheme, name):
        body = visit(server, color_scheme=scheme).locator("body")
        colour = body.evaluate(f"e => getComputedStyle(e).{name}")
        return min(map(int, re.findall(r"\d+", colour)))

    assert brightness("light", "backgroundColor") > 200 > 50 > brightness("light", "color")
    assert brightness("dark", "color") > 200 > 50 > brightness("dark", "backgroundColor")


def test_reasoning_is_shown_apart_and_sent_back(visit, serve, thinker):
    server = serve(thinker, "--think-budget", 6, "-n", 12, "--temp", 0, "--ignore-eos")
    expected = server.chat(user(MARKUP))["choices"][0]["message"]
    page = visit(server)
    send(page, MARKUP)
    assert replies(page, 1) == [expected["content"]]
    expect(page.locator(".thoughts")).to_be_hidden()
    page.get_by_text("Reasoning").click()
    expect(page.locator(".thoughts")).to_be_visible()
    assert page.locator(".thoughts").text_content() == expected["reasoning_content"]
    with page.expect_request("**/completions") as request:
        send(page, "And then?")
    sent = request.value.post_data_json["messages"][1]
    assert sent["reasoning_content"] == expected["reasoning_content"]


def test_a_reply_that_is_all_reasoning_says_so(visit, serve, thinker):
    page = visit(serve(thinker, "-n", 8, "--temp", 0, "--ignore-eos"))
    send(page, "Speak")
    assert replies(page, 1) == [""]
    expect(page.locator(".thoughts")).to_be_visible()
    expect(page.locator(".speed")).to_have_text(re.compile("^8 tokens.*while still thinking"))
