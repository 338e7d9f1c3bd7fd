"""`run`: where prompts come from, where replies go, and what each flag does to them."""

import json
import os
import pty
import signal

import pytest
from support.checkpoints import copy_model
from support.program import DATA, refusal, run, run_json, start

PACKED = DATA / "tiny/packed"
PROMPT = "ROMEO:\nWhat"
BOS, END_OF_TURN, VOCABULARY, CONTEXT = 2043, 2047, 2048, 512


@pytest.fixture
def reply(tiny):
    """The JSON of a run that is greedy and 24 tokens long, unless the flags say otherwise."""

    def reply(*flags, prompt=("-p", PROMPT), **options):
        return run_json("run", tiny, "-t", 1, "-n", 24, "--temp", 0, *prompt, *flags, **options)

    return reply


def on_a_terminal(*arguments, stream="stdout"):
    """What a terminal receives on that stream."""
    ours, theirs = pty.openpty()
    process = start(*arguments, **{stream: theirs})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                shown += chunk
        except OSError:  # how a terminal ends
            pass
    process.communicate()
    return shown.decode()


# ---- The reply


def test_standard_output_is_the_reply_and_nothing_else(tiny, reply):
    result = reply()
    case = json.loads((PACKED / "expected.json").read_text())["cases"][0]
    assert result["prompt_ids"] == case["prompt_ids"]
    assert (len(result["ids"]), result["finish_reason"]) == (24, "length")
    assert run_json("tokenize", tiny, "--ids", str(result["ids"])[1:-1])["text"] == result["text"]

    command = ("run", tiny, "-t", 1, "-n", 24, "--temp", 0, "-p", PROMPT)
    streamed = run(*command)
    assert streamed.stdout.decode() == result["text"]
    assert b"prompt 4 tokens" in streamed.stderr
    assert run(*command, "--quiet").stderr.strip() == b""


def test_engine_flags_are_reported_and_change_no_token(reply):
    plain = reply("--draft", 0)
    other = reply("--kernel", "scalar", "--head", "full", "-t", 3, "-b", 2, "--draft", 0)
    assert other["ids"] == plain["ids"]
    assert (other["kernel"], other["head"], other["threads"]) == ("scalar", "full", 3)
    assert 24 <= plain["head_rows_exact"] < other["head_rows_exact"] == 24 * VOCABULARY
    assert (plain["drafted"], plain["accepted"], plain["rtl_cycles"]) == (0, 0, 0)
    chosen = reply("--numerics", "folded", "--kv", "f32")
    assert (chosen["numerics"], chosen["kv"]) == ("folded", "f32")


def test_drafts_are_counted_and_change_no_token(reply):
    drafted = reply("-n", 200, "--draft", 4)
    assert drafted["ids"] == reply("-n", 200, "--draft", 0)["ids"]
    assert 0 < drafted["accepted"] <= drafted["drafted"]


def test_a_reply_can_be_repeated_from_its_reported_seed(reply):
    first, second = reply("--temp", 1), reply("--temp", 1)
    assert first["seed"] != second["seed"]
    assert reply("--temp", 1, "--seed", first["seed"])["ids"] == first["ids"]
    assert int(reply("--seed", 2**64 - 1)["seed"]) == 2**64 - 1


@pytest.mark.parametrize("flag", ["--top-k=1", "--top-p=0.0001", "--min-p=1"])
def test_each_filter_at_its_limit_is_greedy(reply, flag):
    hot = ("--temp", 2, "--seed", 1)
    assert reply(*hot, flag)["ids"] == reply()["ids"] != reply(*hot)["ids"]


@pytest.mark.parametrize("flag", ["--repeat-penalty", "--frequency-penalty", "--presence-penalty"])
def test_each_penalty_holds_repeats_back(reply, flag):
    assert len(set(reply(flag, 50)["ids"])) > len(set(reply()["ids"]))


def test_the_first_stop_string_ends_the_reply_before_it(reply):
    text = reply()["text"]
    stopped = reply("--stop", "never said", "--stop", text[9:16])
    assert stopped["text"] == text[: text.index(text[9:16])]
    assert stopped["finish_reason"] == "stop"


def test_a_stop_token_ends_the_reply_unless_ignored(reply, tmp_path):
    ids = reply()["ids"]
    for path in PACKED.iterdir():
        if path.name != "generation_config.json":
            (tmp_path / path.name).symlink_to(path)
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": ids[2]}))
    command = ("run", tmp_path, "-t", 1, "-n", 24, "--temp", 0, "-p", PROMPT)
    stopped = run_json(*command)
    assert (stopped["ids"], stopped["finish_reason"]) == (ids[:3], "stop")
    assert run_json(*command, "--ignore-eos")["ids"] == ids


def test_no_tokens_may_be_asked_for(reply):
    result = reply("-n", 0)
    assert (result["ids"], result["text"], result["finish_reason"]) == ([], "", "length")


def test_a_schema_comes_as_text_or_as_a_file(reply, tmp_path):
    mood = {"enum": ["merry", "sad"]}
    schema = json.dumps({"type": "object", "properties": {"mood": mood}, "required": ["mood"]})
    (tmp_path / "schema.json").write_text(schema, encoding="utf-16")
    for given in (schema, tmp_path / "schema.json"):
        result = reply("-n", 200, "--json-schema", given)
        assert json.loads(result["text"])["mood"] in mood["enum"]
        assert result["finish_reason"] == "stop"


# ---- The context


def test_a_prompt_longer_than_the_context_names_both_sizes(tiny):
    for flags, context in (((), CONTEXT), (("-c", 16), 16)):
        message = refusal("run", tiny, "--ids", "5 " * 600, *flags)
        assert "600" in message
        assert str(context) in message


def test_a_reply_that_fills_the_context_says_so(tiny):
    result = run("run", tiny, "-t", 1, "-p", PROMPT, "-c", 10, "--temp", 0, "--json")
    assert len(json.loads(result.stdout)["ids"]) == 6
    assert b"context of 10 tokens is full" in result.stderr


# ---- The prompt


def test_every_source_gives_the_same_prompt(reply, tmp_path):
    (tmp_path / "prompt").write_text(PROMPT)
    wanted = reply()["prompt_ids"]
    for source in ((), ("-f", "-"), ("-f", tmp_path / "prompt"), ("--ids", str(wanted)[1:-1])):
        assert reply(prompt=source, input=PROMPT.encode())["prompt_ids"] == wanted
    assert reply("--no-bos")["prompt_ids"] == wanted[1:]


def test_special_names_are_text_unless_asked_for(reply):
    prompt = ("-p", "<|eot_id|>")
    assert END_OF_TURN not in reply(prompt=prompt)["prompt_ids"]
    assert reply("--special", prompt=prompt)["prompt_ids"] == [BOS, END_OF_TURN]


def test_chat_applies_the_template(tiny, reply):
    def rendered(*flags):
        ids = reply(*flags, "-n", 1, prompt=("-p", "Hi"))["prompt_ids"]
        return run("tokenize", tiny, "--special", "--ids", str(ids)[1:-1]).stdout.decode()

    turn = "User: Hi<|eot_id|>Assistant: "
    assert rendered("--chat") == f"<|begin_of_text|>{turn}"
    assert rendered("--system", "Be brief") == f"<|begin_of_text|>System: Be brief<|eot_id|>{turn}"
    assert "<|start_header_id|>user<|end_header_id|>" in rendered("--template", "llama3")
    assert "llama3" in refusal("run", tiny, "-p", "Hi", "--template", "absent", status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_with_a_byte_order_mark_is_read_as_its_text(reply, encoding):
    text = "Café 模型 😀\r\n"
    marked = reply(prompt=(), input=f"\ufeff{text}".encode(encoding))
    assert marked["prompt_ids"] == reply(prompt=("-p", text))["prompt_ids"]


@pytest.mark.parametrize(
    "content",
    [
        "Romeo".encode("utf-16-le"),
        "Romeo".encode("utf-16-be"),
        "Romeo".encode("utf-16")[:-1],
        "Romeo😀".encode("utf-16")[:-2],
        "Romeo".encode("utf-32"),
    ],
)
def test_other_wide_text_is_refused(tiny, content):
    assert "save it as UTF-8" in refusal("run", tiny, input=content)


def test_an_empty_file_is_remarked_on(tiny):
    assert b"standard input is empty" in run("run", tiny, "-n", 1, "-t", 1).stderr


def test_invalid_bytes_are_taken_as_they_are_with_a_remark(tiny):
    content = b"caf\xe9 \0\xff"
    result = run("run", tiny, "-n", 1, "-t", 1, "--json", input=content)
    assert b"not valid UTF-8 at byte 3" in result.stderr
    ids = json.loads(result.stdout)["prompt_ids"]
    assert run("tokenize", tiny, "--ids", str(ids)[1:-1]).stdout == content


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (("-f", "absent.txt"), "absent.txt: No such file"),
        (("-f", "."), "directory"),
        (("-p", "", "--no-bos"), "the prompt is empty"),
        (("--ids", "1 2048"), "2048 is not in the vocabulary"),
        (("--ids", "9" * 30), "outside"),
        (("-p", "a", "-c", 513), "512"),
        (("-p", "a", "--json-schema", "{oops"), "schema"),
    ],
)
def test_bad_input_is_named(tiny, flags, phrase):
    assert phrase in refusal("run", tiny, *flags)


# ---- Where the output goes


@pytest.mark.parametrize("line", ["--help", "run {} -p a", "inspect {}", "inspect {} --json"])
def test_a_closed_pipe_ends_it_in_silence_and_a_full_device_is_named(tiny, line):
    words = [word.format(tiny) for word in line.split()]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe, open("/dev/full", "wb") as full:
        closed, filled = start(*words, stdout=pipe), start(*words, stdout=full)
    assert (closed.communicate()[1], closed.returncode) == (b"", -signal.SIGPIPE)
    assert b"No space left" in filled.communicate()[1]
    assert filled.returncode == 1


def test_a_model_cannot_send_escape_sequences_to_a_terminal(tiny, reply, tmp_path):
    first = reply()
    tokenizer = json.loads((PACKED / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    spoken = next(text for text, token in vocabulary.items() if token == first["ids"][0])
    vocabulary[spoken], vocabulary["ě"] = vocabulary["ě"], vocabulary[spoken]  # ě spells ESC
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    command = ("run", tiny, "--tokenizer", tmp_path / "tokenizer.json", "--temp", 0, "-n", 1)
    command += ("--ids", str(first["prompt_ids"])[1:-1])
    assert run(*command).stdout == b"\x1b"
    assert on_a_terminal(*command) == "^["
    assert "\\u001B" in on_a_terminal(*command, "--json")


def test_no_control_character_reaches_a_terminal(tiny):
    text = "\x1b]0;title\x07\x9b2J\r\x08\x7fé\t"
    ids = run("tokenize", tiny, "-p", text).stdout.decode()
    assert on_a_terminal("tokenize", tiny, "--ids", ids) == "^[]0;title^G\ufffd2J^M^H^?é\t"
    assert on_a_terminal("tokenize", tiny, "--ids", ids, "--json").isascii()
    assert "^[[2J.trit" in on_a_terminal("inspect", "\x1b[2J.trit", stream="stderr")


def test_the_command_adds_its_flag_to_the_librarys_advice(tiny):
    message = refusal("run", tiny, "--ids", "1 2 3 4 5", "-c", 4)
    assert "or raise the context length (--ctx)" in message


def test_a_value_too_large_for_the_cache_names_the_flag_that_helps(tmp_path):
    def enlarge(tensors):
        tensors["model.layers.1.self_attn.v_proj.weight_scale"][:] = 0x4980  # 2^20 in BF16

    model = tmp_path / "large.trit"
    run("convert", copy_model(PACKED, tmp_path / "source", edit=enlarge), "-o", model)
    logits = ("logits", "-o", tmp_path / "logits.npy")
    for command in [("run", "-n", 2), logits, (*logits, "--oracle")]:
        arguments = (*command, model, "-p", PROMPT, "-t", 1)
        assert refusal(*arguments).endswith("an f32 KV cache (--kv f32)\n")
        run(*arguments, "--kv", "f32")


def test_the_flag_does_not_depend_on_the_messages_words(tiny):
    assert "--ctx" not in refusal("run", tiny, "-f", "raise the context length")
    assert "--ctx" not in refusal("run", tiny, "--ids", "1 " * 9999)  # it is at its longest
    assert refusal("run", tiny, "-p", "Hi", "--chat", "--template", "falcon3").endswith(
        " (--template)\n"
    )
