"""The commands of `tritium chat`, through a pipe."""

import json
import os

import pytest
from support.program import DATA, run, run_json

GREEDY = ("--temp", 0, "-n", 8, "-t", 1)
WARM = ("--temp", 2, "--seed", 5)


@pytest.fixture
def chat(tiny, tmp_path):
    """The replies and the remarks, for lines that are typed in the test's folder."""

    def chat(*lines, flags=(), model=tiny):
        typed = "".join(f"{line}\n" for line in lines).encode()
        environment = os.environ | {"HOME": str(tmp_path)}
        result = run("chat", model, *GREEDY, *flags, input=typed, cwd=tmp_path, env=environment)
        return result.stdout.decode(), result.stderr.decode()

    return chat


@pytest.fixture
def messages(chat, tmp_path):
    """The conversation after those lines, as (role, content)."""

    def messages(*lines, **options):
        chat(*lines, "/save last.json", **options)
        saved = json.loads((tmp_path / "last.json").read_text())
        return [(message["role"], message["content"]) for message in saved["messages"]]

    return messages


@pytest.mark.parametrize("line", ["/bye", "/exit", "/quit", "/BYE "])
def test_leaving(chat, line):
    assert chat(line, "Hi")[0] == ""


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("/frobnicate the king", "no command /frobnicate"),
        ("/rety", "did you mean /retry"),
        ("/", "/help lists them"),
        ("/?", "/save FILE"),
        ("/clear all", "takes no text"),
        ("/retry", "no reply yet"),
        ("/undo", "no turn"),
        ("/set temperature hot", "takes a number"),
        ("/set temperature", "needs a value"),
        ("/set warmth 1", "no setting 'warmth'"),
        ("/set parameter num_ctx 9", "start again with --ctx"),
        ("/set json-schema {oops", "schema"),
        ("/think on", "no enable_thinking"),
        ("/save", "needs a file"),
        ("/save absent/chat.json", "no folder absent"),
        ("/load absent.json", "No such file"),
        ("/read .", "directory"),
    ],
)
def test_what_cannot_be_done_is_said_and_changes_nothing(chat, line, phrase):
    replies, remarks = chat(line, "Hi")
    assert phrase in remarks
    assert remarks.count("[prompt") == 1 and replies == chat("Hi")[0]


@pytest.mark.parametrize("line", ["/usr/bin is what?", "/* a comment */", " /set me free"])
def test_a_slash_may_begin_a_message(messages, line):
    assert messages(line)[0] == ("user", line)


@pytest.mark.parametrize(
    ("lines", "flags"),
    [
        (["/set temperature 0"], ["--temp", 0]),
        (["/set parameter top_k 1"], ["--top-k", 1]),
        (["/set --min-p=0.5", "/set num_predict 3"], ["--min-p", 0.5, "-n", 3]),
        (["/set seed 9"], ["--seed", 9]),
        (["/set stop 'e'", "/set stop a"], ["--stop", "e", "--stop", "a"]),
        (["/set format json"], ["-j", '{"type": "object"}']),
        (['/set system "Be brief."'], ["--system", "Be brief."]),
        (["/set top-k 1", "/set top-k default", "/set format json", "/set noformat"], []),
    ],
)
def test_set_does_what_the_flag_does(chat, lines, flags):
    replies = chat(*lines, "Hi", flags=WARM)[0]
    assert replies == chat("Hi", flags=(*WARM, *flags))[0]
    assert (replies != chat("Hi", flags=WARM)[0]) == bool(flags)


def test_a_change_keeps_the_seed_and_is_shown(chat):
    before, after = chat("/show", "/set top-p 0.25", "/set", flags=["-q"])[1].split(
        "[top-p: 0.25.]"
    )
    changed = set(after.splitlines()) - set(before.splitlines()) - {""}
    assert [line.split() for line in changed] == [["top-p", "0.25"]]


@pytest.mark.parametrize(
    ("lines", "think"),
    [
        (["/think off"], "off"),
        (["/think low", "/think huge"], "low"),
        (["/set nothink", "/think"], "on"),
    ],
)
def test_think_does_what_the_flag_does(chat, thinker, lines, think):
    replies, remarks = chat(*lines, "Hi", model=thinker, flags=["-q"])
    wanted = chat("Hi", model=thinker, flags=["-q", "--think", think])
    assert replies == wanted[0] and remarks.endswith(wanted[1])
    assert ("[Thinking]" in remarks) == (think != "off")


def test_retry_replaces_the_reply_with_that_of_the_next_seed(messages):
    first = messages("Hi", flags=WARM)
    again = messages("Hi", "/retry", "/retry", flags=WARM)
    assert first != again == messages("Hi", flags=(*WARM, "--seed", 7))
    assert messages("Hi", "/set predict 0", "/retry", flags=WARM) == first


def test_undo_takes_back_one_turn(messages):
    assert messages("Hi", "Oops", "/undo", "More") == messages("Hi", "More")


def test_a_file_goes_before_the_next_message_only(messages, tmp_path):
    (tmp_path / "my notes.txt").write_text("Notes.\n", encoding="utf-8-sig")
    turns = messages("/read '~/my notes.txt'", "Why?", "And?")
    assert [text for _, text in turns[::2]] == ["Notes.\n\nWhy?", "And?"]


def test_a_file_that_goes_with_a_refused_message_is_said_to(chat, tmp_path):
    (tmp_path / "long.txt").write_text("word " * 600)
    replies, remarks = chat("/read long.txt", "Why?", "Hi")
    assert remarks.count("from /read was dropped") == 1 and replies == chat("Hi")[0]


# ---- Saved conversations


@pytest.mark.parametrize("name", ["tiny", "thinker"])
def test_a_loaded_conversation_goes_on_as_the_saved_one(chat, request, name):
    model = request.getfixturevalue(name)
    whole = chat("/system Be brief.", "Café?", "/save a b.json", "More", model=model, flags=["-q"])
    rest = chat("/system Other.", "/load a b.json", "More", "/save c.json", model=model)
    assert whole[0].endswith(rest[0])
    straight = chat("/system Be brief.", "Café?", "More", model=model)[1]
    assert rest[1].split("[prompt ")[1].split()[0] == straight.split("[prompt ")[2].split()[0]


def test_a_saved_conversation_is_a_request_for_tokenize(chat, tiny, tmp_path):
    chat("Hi", "/save chat.json")
    assert "User: Hi" in run_json("tokenize", tiny, "--messages", tmp_path / "chat.json")["text"]


def test_turns_that_the_model_forgot_are_saved(messages):
    questions = [f"Who goes there, {i}?" for i in range(5)]
    turns = messages(*questions, flags=["-c", 64, "--system", "Be brief."])
    assert [text for _, text in turns[1::2]] == questions and turns[0] == ("system", "Be brief.")


def test_version_1_still_loads_and_is_written_the_same(chat, tmp_path):
    chat(f"/load {DATA / 'conversation-v1.json'}", "/save again.json")
    assert (tmp_path / "again.json").read_bytes() == (DATA / "conversation-v1.json").read_bytes()


def test_another_programs_messages_load(messages, tmp_path):
    theirs = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "name": "Ann", "content": [{"type": "text", "text": t} for t in "AB"]},
        {"role": "assistant", "content": "Hail.", "tool_calls": None},
    ]
    (tmp_path / "theirs.json").write_text(json.dumps(theirs), encoding="utf-16")
    wanted = [("system", "Be brief."), ("user", "Ann: A\nB"), ("assistant", "Hail.")]
    assert messages("/load theirs.json") == wanted


def test_loading_drops_nothing_in_silence(chat, messages, tmp_path):
    (tmp_path / "notes.txt").write_text("Notes.")
    chat("Hi", "/save plain.json")
    assert messages("/read notes.txt", "/load plain.json", "Why?")[2] == ("user", "Notes.\n\nWhy?")
    assert "no system message now" in chat("/load plain.json", flags=["--system", "Be brief."])[1]
    assert "no system message" not in chat("/load plain.json")[1]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("my notes", "not valid JSON"),
        ('{"model": "m"}', "no list of `messages`"),
        ('{"version": 2, "messages": []}', "version 2"),
        ('{"version": 1, "messages": {"hello": "Hallo"}}', "no list of `messages`"),
        ('[{"role": "user", "content": "This?", "images": ["AAAA"]}]', "`content` of text"),
        ('[{"role": "tool", "content": "1"}]', "message 1: its role should be user"),
        ('[{"role": "user", "content": [{"type": "image_url"}]}]', "`content` of text"),
        ('[{"role": "user", "content": "Hi"}]', "no reply"),
    ],
)
def test_any_other_file_is_neither_loaded_nor_replaced(chat, tmp_path, content, phrase):
    (tmp_path / "file").write_text(content)
    replies, remarks = chat("Hi", "/load file", "/save file", "More")
    assert phrase in remarks and "choose another name" in remarks
    assert (tmp_path / "file").read_text() == content
    assert replies == chat("Hi", "More")[0]
