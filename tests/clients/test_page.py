"""The chat page, in Debian's headless Chromium."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.server import CHAT, CONTEXT, PATIENCE, Server, user

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
CODE = 'if (a < b) puts("' + "long " * 40 + '");'
MARKDOWN = f"""\
# Title
Some **bold** words, and https://example.org/a_(b).

```c
{CODE}
```

{"| column " * 12}|
{"|---" * 12}|
{"| cell " * 12}|

[a script](javascript:alert(1)) ![a picture](https://example.org/a.png) {MARKUP}"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))


@pytest.fixture(scope="module")
def brief(tiny):
    """A server whose replies are eight tokens long, and the same each time."""
    with Server(tiny, "-n", 8, "--temp", 0, "--ignore-eos") as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a server's page, which may neither throw nor ask for anything from elsewhere."""
    contexts, problems = [], []

    def open_page(server, script="", **options):
        context = browser.new_context(**options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE * 1000)
        context.add_init_script(script)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda r: r.url.startswith(server.url) or problems.append(r.url))
        context.on("console", lambda m: "Security Policy" in m.text and problems.append(m.text))
        page = context.new_page()
        page.goto(server.url)
        expect(page.locator("#context:visible, #notice:visible").first).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def box(page):
    return page.get_by_label("Message", exact=True)


def send(page, text):
    box(page).fill(text)
    button(page, "Send").click()


def finished(page, count):
    expect(page.locator(".turn:not(.writing, :has([aria-busy]))")).to_have_count(count)


def exchange(page, action):
    """The messages that an action sends, once the reply to them is on show."""
    with page.expect_response(f"**{CHAT}") as response:
        action()
    expect(page.locator(".writing, [aria-busy]")).to_have_count(0)
    return response.value.request.post_data_json["messages"]


def ask(page, text):
    return exchange(page, lambda: send(page, text))


def questions(messages):
    return [message["content"] for message in messages if message["role"] == "user"]


def words(text):
    """What is left of plain words after Markdown has set them."""
    return re.sub(r"\s", "", text)


def dictate(page, text):
    """Makes every reply `text`, which no small model would write. All else is the real server."""
    chunks = [{"choices": [{"delta": {"content": line}}]} for line in text.splitlines(True)]
    chunks += [{"choices": [], "usage": {"completion_tokens": 9, "total_tokens": 20}}]
    events = [f"data: {event}\n\n" for event in [*map(json.dumps, chunks), "[DONE]"]]
    page.route(f"**{CHAT}", lambda route: route.fulfill(body="".join(events)))


def attach(page, name, content):
    with page.expect_file_chooser() as chooser:
        button(page, "Attach a text file").click()
    chooser.value.set_files({"name": name, "mimeType": "", "buffer": content})


def saved(page):
    """Waits for the page's writes, since a read queues behind them."""
    page.evaluate("""() => new Promise((done) => indexedDB.open("tritium").onsuccess = (event) =>
        event.target.result.transaction("chats").objectStore("chats").count().onsuccess = done)""")
    return page


# ---- Replies ----


def test_a_conversation_shows_what_the_api_gives(visit, server):
    page = visit(server)
    expect(page.get_by_label("Model", exact=True)).to_have_value("tiny")
    button(page, "Settings").click()
    settings = {"System message": "Rhyme", "Temperature": "0", "Token limit": "12"}
    for label, value in settings.items():
        page.get_by_label(label).fill(value)

    history = [{"role": "system", "content": "Rhyme"}, user("Good\nmorrow")]
    history += [server.chat(*history)["choices"][0]["message"], user("And then?")]
    history += [server.chat(*history)["choices"][0]["message"]]
    ask(page, "Good\nmorrow")
    sent = ask(page, "And then?")
    assert [m["content"] for m in sent] == [m["content"] for m in history[:4]]
    shown = page.locator(".answer").all_text_contents()
    assert list(map(words, shown)) == [words(m["content"]) for m in history[2::2]]
    expect(page.locator(".speed").last).to_have_text(re.compile("^tiny · 12 tokens.*cut off"))

    next_prompt = server.chat(*history, user(""))["usage"]["prompt_tokens"]
    expect(page.locator("#context")).to_have_text(f"{next_prompt} of {CONTEXT}")
    page.reload()
    for label, value in settings.items():
        expect(page.get_by_label(label)).to_have_value(value)


def test_a_reply_streams_with_its_speed_until_it_is_stopped_or_broken(visit, serve, roomy):
    server = serve(roomy, "--ignore-eos", "--seed", 1)
    page = visit(server)
    speed = page.locator(".speed").last
    send(page, "Speak")
    expect(speed).to_have_text(re.compile(r"\d\d tokens · [\d.]+ tokens/s$"))
    expect(page.locator(".writing .answer p").first).to_be_attached()
    button(page, "Stop").click()
    expect(speed).to_contain_text("stopped")
    server.await_metrics(requests_cancelled_total=1, slots_busy=0)

    send(page, "Go on")
    expect(speed).to_have_text(re.compile("tokens/s$"))
    server.process.kill()
    server.process.wait()
    expect(speed).to_contain_text("interrupted")
    expect(page.get_by_role("alert")).to_contain_text("connection broke")

    send(page, "Anyone?")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(box(page)).to_have_value("Anyone?")


def test_a_reply_goes_on_behind_another_chat_and_outlasts_a_reload(visit, serve, roomy):
    page = visit(serve(roomy, "--ignore-eos", "--seed", 1))
    send(page, "Speak")
    button(page, "New chat").click()
    finished(page, 0)
    page.get_by_role("link", name="Speak").click()
    expect(button(page, "Stop")).to_be_visible()
    other_tab = page.context.new_page()  # it shows what has been saved
    other_tab.goto(page.url)
    expect(other_tab.locator(".speed")).to_contain_text("tokens")
    other_tab.close()
    page.reload()
    expect(page.locator(".speed")).to_have_text(re.compile("tokens.*interrupted"))
    expect(page.locator(".answer")).not_to_be_empty()


def test_a_reply_that_was_cut_off_can_be_continued(visit, brief):
    page = visit(brief)
    ask(page, "Speak")
    start = brief.chat(user("Speak"), max_tokens=8)["choices"][0]["message"]["content"]
    history = [user("Speak"), {"role": "assistant", "content": start}]
    rest = brief.chat(*history, max_tokens=8, continue_final_message=True)["choices"][0]["message"]
    assert exchange(page, button(page, "Continue").click) == history
    assert words(page.locator(".answer").text_content()) == words(start + rest["content"])


def test_the_menu_chooses_among_several_models(visit, serve, tiny, thinker, embedder):
    page = visit(serve(tiny, thinker, embedder, "-n", 4))
    menu = page.get_by_label("Model", exact=True)
    expect(page.get_by_label("Thinking")).to_be_hidden()
    menu.select_option("thinker")
    page.get_by_label("Thinking").select_option("Think: off")
    with page.expect_request(f"**{CHAT}") as request:
        ask(page, "Speak.")
    sent = request.value.post_data_json
    assert (sent["model"], sent["reasoning_effort"]) == ("thinker", "none")

    button(page, "New chat").click()
    menu.select_option("embedder")
    expect(page.get_by_role("alert")).to_contain_text("cannot chat")
    page.go_back()
    expect(menu).to_have_value("thinker")


def test_reasoning_is_folded_and_sent_back(visit, serve, thinker):
    server = serve(thinker, "--think-budget", 6, "-n", 12, "--temp", 0, "--ignore-eos")
    expected = server.chat(user(MARKUP))["choices"][0]["message"]
    page = visit(server)
    ask(page, MARKUP)
    assert words(page.locator(".answer").text_content()) == words(expected["content"])
    expect(page.locator(".thoughts")).to_be_hidden()
    page.get_by_text("Reasoning").click()
    expect(page.locator(".thoughts")).to_be_visible()
    assert page.locator(".thoughts").text_content() == expected["reasoning_content"]
    assert ask(page, "And then?")[1]["reasoning_content"] == expected["reasoning_content"]


def test_a_reply_that_is_all_reasoning_says_so(visit, serve, thinker):
    page = visit(serve(thinker, "-n", 8, "--temp", 0, "--ignore-eos"))
    ask(page, "Speak")
    expect(page.locator(".answer")).to_be_empty()
    expect(page.locator(".thoughts")).to_be_visible()
    expect(page.locator(".speed")).to_have_text(re.compile("8 tokens.*while still thinking"))


def test_it_asks_for_the_key(visit, serve, tiny):
    page = visit(serve(tiny, "--api-key", "sesame", "-n", 4, "--seed", 1))
    expect(page.get_by_role("alert")).to_contain_text("needs an API key")
    for key, refused in [("guess", True), ("sesame", False)]:
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text("That API key is wrong.")).to_be_visible(visible=refused)
    ask(page, "Open")
    saved(page).reload()
    expect(page.locator(".answer p:not([class])").first).to_be_visible()


# ---- Markdown ----


def test_markdown_is_rendered_and_can_be_copied(visit, brief):
    page = visit(brief, permissions=["clipboard-read", "clipboard-write"])
    dictate(page, MARKDOWN)
    ask(page, "Show")
    answer = page.locator(".answer")
    expect(answer.get_by_role("heading")).to_have_text("Title")
    expect(answer.locator("strong")).to_have_text("bold")
    expect(answer.get_by_role("cell")).to_have_count(12)
    links = answer.get_by_role("link").evaluate_all("all => all.map(a => [a.href, a.rel])")
    assert links == [[f"https://example.org/{path}", "noreferrer"] for path in ("a_(b)", "a.png")]
    expect(answer).to_contain_text(MARKUP)
    assert answer.locator("img, b").count() == 0

    def copied(name):
        button(page, name).click()
        expect(button(page, name)).to_contain_class("copied")
        return page.evaluate("clipboard.readText()")

    page.evaluate("window.clipboard = navigator.clipboard")
    assert copied("Copy code") == CODE
    page.evaluate("delete Navigator.prototype.clipboard")  # as over plain HTTP on a network
    assert copied("Copy reply") == MARKDOWN


def test_a_reply_too_long_to_format_is_shown_as_it_is(visit, brief):
    page = visit(brief)
    dictate(page, MARKUP * 1400)
    ask(page, "Show")
    assert page.locator(".plain").text_content() == MARKUP * 1400
    expect(page.locator(".answer")).to_contain_text("Not formatted: the text is over the limit")


def test_names_and_the_users_text_stay_text(visit, serve, tiny):
    page = visit(serve(tiny, "-n", 2, "--alias", MARKUP))
    attach(page, "<b>.txt", MARKUP.encode())
    expect(page.locator("#attachments")).to_have_text("<b>.txt")
    ask(page, MARKUP)
    for selector in (".question", ".file pre", "#model", "#chats a"):
        expect(page.locator(selector)).to_have_text(MARKUP)
    assert page.locator("img[src=x], b").count() == 0
    assert "TrustedHTML" in page.evaluate(
        "() => { try { document.body.innerHTML = 'a' } catch (error) { return error.message } }"
    )


# ---- Keeping and changing chats ----


def test_chats_outlast_a_reload_and_are_shared_by_tabs(visit, brief):
    page = visit(brief)
    ask(page, "First")
    answer = page.locator(".answer").text_content()
    button(page, "New chat").click()
    assert questions(ask(page, "Second")) == ["Second"]
    box(page).fill("half a thought")
    saved(page).reload()
    expect(page.locator(".question")).to_have_text(["Second"])
    expect(box(page)).to_have_value("half a thought")

    other = page.context.new_page()
    other.goto(brief.url)
    expect(other.get_by_role("link")).to_have_text(["Second", "First"])
    other.get_by_label("Search chats").fill("FIRS")
    other.get_by_role("link").click()
    expect(other.locator(".answer")).to_have_text(answer)
    assert questions(ask(other, "More")) == ["First", "More"]
    expect(page.get_by_role("link")).to_have_text(["First", "Second"])

    page.get_by_role("link", name="First").hover()
    button(page, "Delete chat: First").click()
    finished(other, 0)
    button(page, "Undo").click()
    expect(page.locator(".question")).to_have_text(["First", "More"])
    page.get_by_role("link", name="Second").hover()
    button(page, "Delete chat: Second").click()
    saved(page).reload()
    expect(page.get_by_role("link")).to_have_text(["First"])


def test_two_tabs_that_change_a_chat_at_once_lose_nothing(visit, brief):
    page = visit(brief, script="BroadcastChannel.prototype.postMessage = () => {}")
    ask(page, "Start")
    other = saved(page).context.new_page()
    other.goto(page.url)
    finished(other, 1)
    ask(page, "Here")
    ask(other, "There")
    for tab, last in [(page, "Here"), (other, "There")]:
        saved(tab).reload()
        expect(tab.locator(".question")).to_have_text(["Start", last])
        expect(tab.get_by_role("link")).to_have_count(2)


def test_without_storage_it_works_and_says_so(visit, brief):
    blocked = """for (const name of ["indexedDB", "localStorage", "sessionStorage"])
        Object.defineProperty(window, name, {get() { throw new DOMException("", "SecurityError") }})
    """
    page = visit(brief, script=blocked)
    ask(page, "Speak")
    expect(page.locator(".answer")).not_to_be_empty()
    expect(page.get_by_role("alert")).to_contain_text("not being kept")


def test_regenerating_editing_and_deleting_keep_the_other_versions(visit, brief):
    page = visit(brief)
    shown = page.locator(".question")
    for text in "ABC":
        ask(page, text)
    assert questions(exchange(page, button(page, "Regenerate").last.click)) == ["A", "B", "C"]
    expect(page.locator(".position").last).to_have_text("2 / 2")

    box(page).fill("a draft")
    button(page, "Edit your message").nth(1).click()
    expect(box(page)).to_have_value("B")
    assert questions(ask(page, "b")) == ["A", "b"]
    expect(box(page)).to_have_value("a draft")
    saved(page).reload()
    expect(shown).to_have_text(["A", "b"])
    button(page, "Previous version").click()
    expect(shown).to_have_text(["A", "B", "C"])
    expect(page.locator(".position:visible")).to_have_text(["1 / 2", "2 / 2"])

    button(page, "Delete message and reply").nth(1).click()
    expect(shown).to_have_text(["A", "C"])
    expect(page.locator(".position:visible")).to_have_text(["2 / 3"])
    button(page, "Undo").click()
    expect(shown).to_have_text(["A", "B", "C"])
    button(page, "Delete message and reply").first.click()
    assert questions(ask(page, "D")) == ["B", "C", "D"]


def test_an_export_has_the_whole_chat(visit, brief):
    page = visit(brief)
    dictate(page, MARKDOWN)
    ask(page, "Việt/nam?")

    def export(kind):
        button(page, "Export").click()
        with page.expect_download() as download:
            button(page, f"Save as {kind}").click()
        return download.value.suggested_filename, download.value.path().read_text("utf-8")

    assert export("Markdown") == ("Việt-nam.md", f"## You\n\nViệt/nam?\n\n## tiny\n\n{MARKDOWN}\n")
    request = json.loads(export("JSON")[1])
    assert request["messages"] == [user("Việt/nam?"), {"role": "assistant", "content": MARKDOWN}]
    assert brief.post("/tokenize", **request).json()["count"]


# ---- Attachments and the context ----


def test_a_text_file_goes_with_the_message_however_it_was_saved(visit, brief):
    page = visit(brief)
    refused = {"café".encode("cp1252"): "UTF-8", b"PK\3\4\0": "not text", b"\r\n": "is empty"}
    for content, reason in refused.items():
        attach(page, "bad", content)
        expect(page.get_by_role("alert")).to_contain_text(reason)

    text = "café\n```\n"
    windows = "\ufeff" + text.replace("\n", "\r\n")
    saved_as = [text.encode(), *map(windows.encode, ["utf-8", "utf-16-le", "utf-16-be"])]
    for content in saved_as:
        attach(page, "a.txt", content)
    attach(page, "unwanted", b"a")
    button(page, "Remove unwanted").click()
    expect(page.locator("#context")).to_have_text(re.compile(r"^\s*\d{2,} of"))
    assert ask(page, "Read") == [user(f"File: a.txt\n````\n{text}````\n\n" * 4 + "Read")]
    expect(page.locator("#attachments li")).to_have_count(0)


def test_a_message_that_can_never_fit_is_given_back(visit, brief):
    page = visit(brief)
    attach(page, "long.txt", b"a " * CONTEXT)
    expect(page.locator("#attachments")).to_have_text("long.txt")
    send(page, "Read")
    expect(page.get_by_role("alert")).to_have_text(re.compile(rf"has \d+ tokens.*holds {CONTEXT}"))
    expect(box(page)).to_have_value("Read")
    expect(page.locator("#attachments")).to_have_text("long.txt")
    finished(page, 0)
    expect(page.get_by_role("link")).to_have_count(0)


def test_a_full_chat_goes_on_without_its_earliest_messages(visit, brief):
    page = visit(brief)
    texts = [
        f"{name} " + "a " * size + "end"
        for name, size in zip("ABCD", (200, 150, 60, 80), strict=False)
    ]
    for text in texts[:3]:
        ask(page, text)
    send(page, texts[3])
    expect(page.get_by_role("alert")).to_contain_text("has filled the model's context")
    expect(box(page)).to_have_value(texts[3])
    sent = exchange(page, button(page, "Leave out the earliest messages").click)
    assert questions(sent) == texts[2:]
    saved(page).reload()
    expect(page.locator(".question")).to_have_text(texts)
    expect(page.locator(".turn").nth(1).get_by_text("no longer sees")).to_be_visible()
    assert questions(ask(page, "E")) == [*texts[2:], "E"]

    meter = page.get_by_role("meter")
    expect(meter).not_to_have_attribute("value", str(CONTEXT))
    button(page, "Bring them back").click()
    expect(meter).to_have_attribute("value", str(CONTEXT))


def test_a_reply_that_fills_the_context_can_go_on(visit, serve, tiny):
    page = visit(serve(tiny, "--ctx", 128, "-n", 40, "--temp", 0, "--ignore-eos"))
    ask(page, "a " * 40 + "end")
    ask(page, "More")
    expect(page.locator(".speed").last).to_contain_text("cut off by a full context")
    sent = exchange(page, button(page, "Leave out the earliest messages").click)
    assert [message["role"] for message in sent] == ["user", "assistant"]
    expect(page.locator(".speed").last).to_contain_text("cut off at the limit")


# ---- Screens, keys and screen readers ----


def test_it_fits_a_phone(visit, serve, thinker):
    page = visit(serve(thinker, "--alias", "long-name-" * 8), **PHONE)
    dictate(page, MARKDOWN * 2)
    attach(page, "long-name-" * 8, b"a")
    expect(page.locator("#attachments li")).to_be_in_viewport(ratio=0.99)
    ask(page, "W" * 100)
    for selector in ("#new-chat", "#effort", "#context", "#send", ".speed"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    for selector in ("html", "main"):
        assert page.locator(selector).evaluate("e => e.scrollWidth") <= 360

    button(page, "New chat").tap()
    button(page, "Chats").tap()
    page.get_by_role("link", name="WWW").tap()
    finished(page, 1)
    expect(page.get_by_role("navigation")).to_be_hidden()


def test_the_keyboard_is_enough_and_every_control_has_a_name(visit, brief):
    page = visit(brief)
    keys = page.keyboard

    def go_back_to(control):
        for _ in range(30):
            keys.press("Shift+Tab")
            if control.evaluate("e => e.matches(':focus-visible')"):
                return keys.press("Enter")
        pytest.fail(f"{control} cannot be reached")

    for key in ("a", "Shift+Enter", "b"):
        keys.press(key)
    assert exchange(page, lambda: keys.press("Enter")) == [user("a\nb")]
    assert words(page.get_by_role("status").text_content()) == words(
        page.locator(".answer").text_content()
    )
    for key in ("ArrowUp", "x", "Escape", "ArrowUp", "c"):
        keys.press(key)
    assert exchange(page, lambda: keys.press("Enter")) == [user("a\nbc")]
    go_back_to(button(page, "Previous version"))
    expect(button(page, "Next version")).to_be_focused()
    go_back_to(button(page, "Settings"))
    keys.press("Tab")
    expect(page.get_by_label("System message")).to_be_focused()

    tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    roles = {"button", "combobox", "link", "meter", "searchbox", "spinbutton", "textbox"}
    controls = [node for node in tree if node.get("role", {}).get("value") in roles]
    assert len(controls) > 15
    assert [node for node in controls if not node["name"]["value"]] == []

    keys.press("Escape")
    go_back_to(button(page, "Delete chat: a b"))
    finished(page, 0)
    keys.press("Enter")  # Undo
    finished(page, 1)
    expect(box(page)).to_be_focused()


def test_it_follows_the_colour_scheme(visit, server):
    page = visit(server)

    def brightness(scheme, name):
        page.emulate_media(color_scheme=scheme)
        colour = page.locator("body").evaluate(f"e => getComputedStyle(e).{name}")
        return min(map(int, re.findall(r"\d+", colour)))

    assert brightness("light", "backgroundColor") > 200 > 50 > brightness("light", "color")
    assert brightness("dark", "color") > 200 > 50 > brightness("dark", "backgroundColor")
