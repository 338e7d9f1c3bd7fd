"""`run MODEL "question"`, several sources of text, and flags as llama.cpp and Ollama spell them."""

import json
import os
import shlex
import subprocess

import pytest
from support.checkpoints import copy_model
from support.program import DATA, refusal, run, run_json, start
from support.reasoning import edit_json

BRIEF = ("-n", 4, "-t", 1, "--temp", 0)
UNREAD = b"the piped input was left unread"


@pytest.fixture
def prompt(tiny, tmp_path):
    """The prompt's ids for a command line, in a folder with the files a and b."""
    (tmp_path / "a").write_text("First.\n")
    (tmp_path / "b").write_text("Second.", encoding="utf-16")

    def prompt(*words, model=tiny, **options):
        result = run("run", model, "--json", *BRIEF, *words, cwd=tmp_path, **options)
        return json.loads(result.stdout)["prompt_ids"]

    return prompt


# ---- Questions, files and pipes


@pytest.mark.parametrize(
    ("line", "piped", "message"),
    [
        ("'Who is it?'", "", "Who is it?"),
        ("Who is it?", "", "Who is it?"),
        ("-- -1?", "", "-1?"),
        ("Summarise:", "DOC\n", "DOC\n\nSummarise:"),
        ("Summarise:", "\ufeffDOC", "DOC\n\nSummarise:"),
        ("--chat -f a -f b", "", "First.\n\nSecond."),
        ("-f b Why? -f a", "DOC\n\n", "Second.\n\nFirst.\n\nDOC\n\nWhy?"),
        ("-f /dev/stdin Why?", "DOC", "DOC\n\nWhy?"),
        (r"-cnv -e -p 'a\nb\\n\d\'", "", "a\nb\\n\\d\\"),
        ("-f - -f a Why?", "DOC", "DOC\n\nFirst.\n\nWhy?"),
    ],
)
def test_every_text_is_in_the_message(prompt, line, piped, message):
    assert prompt(*shlex.split(line), input=piped.encode()) == prompt("--chat", "-p", message)


def test_files_are_joined_for_the_other_commands_too(tiny, embedder, prompt, tmp_path):
    both = ("-f", tmp_path / "a", "-f", tmp_path / "a")
    assert run_json("tokenize", tiny, *both)["ids"] == prompt("-p", "First.\n\nFirst.\n")
    first, second = run_json("embed", embedder, "-t", 1, *both)["embeddings"]
    assert first == second


@pytest.mark.parametrize("flag", ["--raw", "-no-cnv", "--special"])
def test_a_question_can_be_plain_text(prompt, flag):
    assert prompt("ROMEO:", flag) == prompt("-p", "ROMEO:") != prompt("ROMEO:")


def test_a_model_without_a_template_continues_a_question_and_says_so(prompt, tmp_path):
    base = copy_model(DATA / "tiny/packed", tmp_path / "base")
    edit_json(base / "tokenizer_config.json", lambda config: config.pop("chat_template"))
    assert prompt("ROMEO:", model=base) == prompt("-p", "ROMEO:")
    assert b"no chat template" in run("run", base, "ROMEO:", *BRIEF).stderr


@pytest.mark.parametrize(
    "line",
    ["run {tiny} --chat -p Summarise: -n 1 -q", "tokenize {tiny} -p a", "embed {embedder} -p a"],
)
def test_with_a_prompt_piped_input_is_left_for_the_next_reader(tiny, embedder, line):
    words = [*line.format(tiny=tiny, embedder=embedder).split(), "-t", 1]
    reader, writer = os.pipe()
    assert UNREAD not in run(*words, input=None, stdin=reader).stderr  # open, with nothing in it
    os.write(writer, b"DOC\n")
    os.close(writer)
    assert UNREAD in run(*words, input=None, stdin=reader).stderr
    assert os.read(reader, 100) == b"DOC\n"
    os.close(reader)


def test_only_input_that_is_lost_is_warned_of(tiny, tmp_path):
    (tmp_path / "doc").write_text("DOC")
    with open(tmp_path / "doc", "rb") as file:
        assert UNREAD in run("run", tiny, *BRIEF, "-p", "a", input=None, stdin=file).stderr
        assert run("run", tiny, *BRIEF, "-q", "Why?", input=None, stdin=file).stderr.strip() == b""
    quiet = run("run", tiny, *BRIEF, "-q", "Why?", input=None, stdin=subprocess.DEVNULL)
    assert quiet.stderr.strip() == b""


def test_a_question_needs_no_standard_input(prompt):
    with open(os.devnull, "wb") as unreadable:  # as nohup leaves it
        assert prompt("Why?", input=None, stdin=unreadable) == prompt("Why?")


def test_waiting_for_a_silent_pipe_is_said(tiny, prompt):
    with start("run", tiny, *BRIEF, "Why?", "--json", stdin=subprocess.PIPE) as process:
        assert b"Waiting for the piped input" in process.stderr.readline()
        output, _ = process.communicate(b"DOC")
    assert json.loads(output)["prompt_ids"] == prompt("--chat", "-p", "DOC\n\nWhy?")


def test_a_text_that_a_later_one_replaces_is_named(tiny):
    assert b"--prompt was given twice" in run("run", tiny, *BRIEF, "-p", "a", "-p", "b").stderr


@pytest.mark.parametrize(("limit", "phrase"), [("-n1", b"-n 1"), ("-c20", b"context of 20")])
def test_json_that_is_cut_off_is_warned_of_even_when_quiet(tiny, limit, phrase):
    schema = {
        "type": "object",
        "properties": {"a long name" * 9: {}},
        "required": ["a long name" * 9],
    }
    flags = ("-q", "-t", 1, limit, "-j", json.dumps(schema))
    for command in ("run", "chat"):
        result = run(command, tiny, *flags, input=b"a")
        assert result.stdout.startswith(b"{")
        assert b"The JSON was cut off" in result.stderr and phrase in result.stderr
    whole = run("run", tiny, "-q", "-t", 1, "-n", 99, "-p", "a", "-j", '{"enum": [1]}')
    assert whole.stderr.strip() == b""


# ---- Other programs' flags


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("-n -1 -c 24", "-n 24 -c 24"),
        ("-c 0 -t -1 -s -1 --reasoning-budget -1", ""),
        ("--temperature 2 --top_k -1 -s 1", "--temp 2 --top-k 0 -s 1"),
        ("--repeat_penalty 9 --repeat-last-n -1", "--repeat-penalty 9 --repeat-last-n 512"),
        ("-ctk q8_0 -ctv q8_0 -ub 2", "--kv q8 -b 2"),
        ("-cnv -st", "--chat"),
        ("-sys Brief --chat-template llama3", "--system Brief --template llama3"),
        ("-r e", "--stop e"),
        ("--format json", """-j '{"type": "object"}'"""),
        ("--think=false", "--think off"),
        ("-ngl 99 -fa on --mlock --jinja -fa --no-display-prompt --verbose", ""),
        ("--no-context-shift --prompt-cache-all", ""),
    ],
)
def test_they_mean_what_ours_do(tiny, theirs, ours):
    def outcome(*words):
        reply = run_json("run", "-p", "ROMEO:", *BRIEF, "-n", 12, *words)
        return reply["prompt_ids"], reply["ids"], reply["kv"]

    assert outcome(*shlex.split(theirs), "-m", tiny) == outcome(tiny, *shlex.split(ours))


def test_think_may_stand_alone(thinker):
    def ids(*words):
        return run_json("run", *BRIEF, *words)["prompt_ids"]

    wanted = ids(thinker, "--think", "on", "Who?")
    assert wanted == ids(thinker, "--think", "Who?") == ids(thinker, "Who?", "--think")
    assert wanted == ids("--think", thinker, "Who?") == ids(thinker, "--think", "-q", "Who?")
    assert wanted != ids(thinker, "--think", "off", "Who?")


def test_the_model_may_be_a_flag_anywhere(tiny, prompt):
    for words in (("Hello", "-m", tiny), (f"--model={tiny}", "Hello"), ("-hf", tiny, "Hello")):
        assert run_json("run", *BRIEF, *words)["prompt_ids"] == prompt("Hello")
    assert run("show", "-m", tiny).stdout == run("inspect", tiny).stdout
    assert "a second MODEL" in refusal("run", "-m", tiny, "-m", tiny, status=2)


def test_a_flag_without_effect_is_named(tiny):
    assert b"-ngl has no effect" in run("run", tiny, "Hi", *BRIEF, "-ngl", 99).stderr
    assert "no option --mirostat" in refusal("run", tiny, "Hi", "--mirostat", 2, status=2)
