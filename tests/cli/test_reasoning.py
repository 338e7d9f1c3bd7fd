"""--think and --think-budget, and the sampling defaults that go with them."""

import json
import os
import re
import subprocess

import pytest
from support import bonsai
from support.gguf_file import Gguf
from support.program import DATA, PROGRAM, refusal, run, run_json
from support.reasoning import CLOSE, TEMPLATE

ASK = ["--chat", "-p", "Speak.", "-n", 16, "-t", 1, "--ignore-eos", "--seed", 1]
BUDGET = ["--think-budget", 6]
BONSAI_2 = DATA / "bonsai/qwen35/Q2_0.gguf"


def prompt_of(model, *flags):
    ids = run_json("run", model, *ASK, *flags)["prompt_ids"]
    return run("tokenize", model, "--special", "--ids", " ".join(map(str, ids))).stdout.decode()


def test_standard_output_gets_only_the_answer(thinker):
    reply = run_json("run", thinker, *ASK, *BUDGET)
    assert (reply["ids"].index(CLOSE), reply["reasoning_tokens"]) == (6, 6)
    assert reply["reasoning"]
    assert reply["text"]
    assert not reply["still_thinking"]
    shown = run("run", thinker, *ASK, *BUDGET, "-q")
    assert shown.stdout.decode() == reply["text"]
    assert shown.stderr.decode().startswith(f"[Thinking]\n{reply['reasoning']}\n[Done thinking]\n")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_dims_the_reasoning_alone(thinker, no_color):
    port, line = os.openpty()
    command = map(str, [PROGRAM, "run", thinker, *ASK, *BUDGET, "-q"])
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run(list(command), stdout=line, stderr=line, env=environment, check=True)
    os.write(line, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(port, 4096)
    os.close(port)
    os.close(line)
    shown = shown[:-1].decode().replace("\r", "")
    reply = run_json("run", thinker, *ASK, *BUDGET)
    marked = f"[Thinking]\n{reply['reasoning']}\n[Done thinking]\n\n"
    parts = re.split("\x1b\\[2m(.*?)\x1b\\[22m", shown, flags=re.DOTALL)
    assert "".join(parts).rstrip("\n") == marked + reply["text"].rstrip("\n")
    assert "".join(parts[1::2]) == ("" if no_color else marked)


def test_a_reply_that_ends_while_thinking_says_so(thinker):
    shown = run("run", thinker, *ASK, "-q")
    assert shown.stdout == b""
    assert b"still thinking" in shown.stderr
    reply = run_json("run", thinker, *ASK)
    assert (reply["text"], reply["still_thinking"], reply["finish_reason"]) == ("", True, "length")
    assert b"still thinking" in run("chat", thinker, "-n", 4, "--ignore-eos", input=b"Hi\n").stderr


def test_a_plain_completion_is_not_split(thinker):
    reply = run_json("run", thinker, "-p", "<think>\n", "-n", 8, "--temp", 0)
    assert reply["text"]
    assert (reply["reasoning"], reply["still_thinking"]) == ("", False)


def test_think_reaches_the_template(thinker):
    assert prompt_of(thinker).endswith("Assistant: <think>\n")
    assert prompt_of(thinker, "--think", "on") == prompt_of(thinker)
    assert prompt_of(thinker, "--think", "off").endswith("<think>\n\n</think>\n\n")
    assert "Effort: low" in prompt_of(thinker, "--think", "low")


def test_each_mode_has_its_sampling_and_a_flag_wins(thinker):
    def ids(*flags):
        return run_json("run", thinker, *ASK, "-n", 60, *flags)["ids"]

    thinking = ["--temp", 0.9, "--top-p", 0.95, "--presence-penalty", 1, "--presence-window", 8]
    otherwise = ["--temp", 0.5, "--top-p", 0.8, "--presence-penalty", 1.5, "--presence-window", 8]
    assert ids() == ids(*thinking) != ids(*otherwise)
    assert ids("--think", "off") == ids("--think", "off", *otherwise)
    assert ids("--think", "off") != ids("--think", "off", *thinking)
    assert ids() != ids("--presence-window", 0)


@pytest.mark.parametrize("command", [["run", "-p", "Hi"], ["chat"], ["serve", "--port", 0]])
def test_what_the_template_cannot_do_is_refused_at_the_start(tiny, thinker, command, tmp_path):
    name, *flags = command
    assert "no enable_thinking" in refusal(name, tiny, *flags, "--think", "on")
    assert "no reasoning_effort" in refusal(name, tiny, *flags, "--think", "low")
    assert "does not reason" in refusal(name, tiny, *flags, *BUDGET)
    assert "must be low or medium" in refusal(name, thinker, *flags, "--think", "high")
    switch_only = tmp_path / "switch.jinja"
    switch_only.write_text(TEMPLATE.replace("reasoning_effort", "other"))
    flags += ["--template", switch_only, "--think", "low"]
    assert "only be on or off" in refusal(name, thinker, *flags)


def test_off_holds_even_for_a_template_that_always_thinks(tiny, thinker, tmp_path):
    always = tmp_path / "always.jinja"
    always.write_text(TEMPLATE.replace("enable_thinking", "other"))
    result = run("run", thinker, *ASK, "--template", always, "--think", "off", "--json")
    assert b"has no enable_thinking" in result.stderr
    reply = json.loads(result.stdout)
    assert (reply["ids"][0], reply["reasoning"]) == (CLOSE, "")
    assert run("run", tiny, *ASK, "--think", "off").stdout == run("run", tiny, *ASK).stdout


def test_chat_gives_past_reasoning_to_the_template(thinker, tmp_path):
    first = run_json("run", thinker, *ASK, *BUDGET)
    past = {"role": "assistant", "content": first["text"], "reasoning_content": first["reasoning"]}
    messages = [{"role": "user", "content": "Speak."}, past, {"role": "user", "content": "More."}]
    (tmp_path / "chat.json").write_text(json.dumps({"messages": messages}))
    second = run_json("tokenize", thinker, "--messages", tmp_path / "chat.json")
    assert first["reasoning"] in second["text"]

    result = run("chat", thinker, *ASK[3:], *BUDGET, input=b"Speak.\nMore.\n")
    assert result.stdout.decode().startswith(first["text"] + "\n")
    prompts = re.findall(r"\[prompt (\d+) tokens", result.stderr.decode())
    assert list(map(int, prompts)) == [len(first["prompt_ids"]), len(second["ids"])]


# ---- The Bonsai models' own templates and defaults ----


def test_bonsai_2_thinks_unless_told_not_to():
    thinking = run_json("run", BONSAI_2, *ASK, *BUDGET)
    assert thinking["reasoning_tokens"] == 6
    assert thinking["text"]
    assert run_json("run", BONSAI_2, *ASK, "--think", "off")["reasoning_tokens"] == 0
    assert "only be on or off" in refusal("run", BONSAI_2, *ASK, "--think", "low")


def sampling_of(source, tmp_path):
    """The numbers that `inspect` gives: those for thinking, and then any for thinking off."""
    run("convert", source, "-o", tmp_path / "model.trit")
    report = run("inspect", tmp_path / "model.trit").stdout.decode()
    lines = re.search(r"^sampling(.*\n)( +with thinking off.*)?", report, re.MULTILINE)[0]
    return " ".join(re.findall(r"\d[\d.]*", lines))


@pytest.mark.parametrize(
    ("file", "keys", "expected"),
    [
        ("qwen35", {}, "1 20 0.95 1 64 0.7 0.8 1.5"),
        ("qwen35", {"general.name": "Ternary-Bonsai-2.5-27B"}, "1 20 0.95 64 0.7 0.8 1.5"),
        ("qwen35", {"general.sampling.temp": 0.25}, "0.25 20 0.95 1 64 0.25 0.8 1.5"),
        ("qwen35", {"general.sampling.penalty_last_n": 32}, "1 20 0.95 1 32 0.7 0.8 1.5"),
        ("qwen35/unrotated", {}, "0.7 20 0.95"),
        ("qwen3", {}, "0.5 20 0.85"),
    ],
)
def test_published_defaults_lie_under_the_files_own(file, keys, expected, tmp_path):
    gguf = Gguf.read(DATA / "bonsai" / file / "Q2_0.gguf")
    gguf.keys |= keys
    assert sampling_of(gguf.write(tmp_path / "in.gguf"), tmp_path) == expected
    run("convert", tmp_path / "model.trit", "-o", tmp_path / "out.gguf")
    assert sampling_of(tmp_path / "out.gguf", tmp_path) == expected


def test_a_folder_gets_them_under_its_generation_config(tmp_path):
    (tmp_path / "in").mkdir()
    folder = bonsai.write_unpacked(tmp_path / "in", *bonsai.read_model(DATA / "bonsai/qwen3"))
    assert sampling_of(folder, tmp_path) == "0.5 20 0.85"
    (folder / "generation_config.json").write_text('{"temperature": 0.6}')
    assert sampling_of(folder, tmp_path) == "0.6 20 0.85"
