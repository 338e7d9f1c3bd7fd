"""A model's own chat template, or one from a file, as users meet it."""

import json
import shutil

import pytest
from support import jinja2_reference as reference
from support.gguf_file import Gguf
from support.program import DATA, refusal, run, run_json, shared
from support.text_driver import TINY, ask
from tokenizers import AddedToken, Tokenizer

BONSAI = DATA / "bonsai/qwen35/PTQ1_0.gguf"
HELLO = reference.turns(("user", "Hi"))
TALK = reference.turns(("system", "Be brief."), ("user", "Hi"), ("assistant", "Ay."), ("user", "?"))
FINE_TUNES = {
    "chatml reworded": "{% for turn in messages -%}\n<|im_start|>{{ turn['role'] }}\n"
    "{{ turn['content'] }}<|im_end|>\n{% endfor -%}\n"
    "{%- if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
    "alpaca": "{{ bos_token }}{% for m in messages %}\n  {% if m.role == 'user' %}\n"
    "### Instruction:\n{{ m.content | trim }}\n\n  {% elif m.role == 'assistant' %}\n"
    "### Response:\n{{ m.content + eos_token }}\n  {% else %}\n{{ m.content }}\n  {% endif %}\n"
    "{% endfor %}\n### Response:\n",
    "generation": "{% for m in messages %}{{ m.role | capitalize }}: {% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content }}<|eot_id|>{% endgeneration %}"
    "{% else %}{{ m.content }}<|eot_id|>{% endif %}{% endfor %}Assistant: ",
}


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.from_file(str(TINY / "tokenizer.json"))


def with_template(folder, source, tokenizer=None):
    """The tiny model, converted with another template."""
    shutil.copytree(TINY, folder / "source")
    (folder / "source/chat_template.jinja").write_text(source)
    if tokenizer:
        tokenizer.save(str(folder / "source/tokenizer.json"))
    run("convert", folder / "source", "-o", folder / "model.trit")
    return folder / "model.trit"


def template_file(folder, source):
    (folder / "template.jinja").write_text(source)
    return folder / "template.jinja"


def tokenize(model, request, *flags):
    return run_json(
        "tokenize", model, "--messages", "-", *flags, input=json.dumps(request).encode()
    )


@pytest.mark.parametrize(
    "name",
    [
        "published/Ternary-Bonsai-2-2B",
        "published/Ternary-Bonsai-2-27B",
        "bonsai/qwen3",
    ],
)
def test_bonsais_templates_render_as_in_jinja2(name):
    source = shared(f"fixtures/{name}/chat_template.jinja").read_text()
    assert reference.check_against_jinja2(source) > len(reference.REQUESTS) // 2


@pytest.mark.parametrize("name", FINE_TUNES)
def test_a_fine_tunes_template_gives_transformers_ids(tmp_path, tokenizer, name):
    model = with_template(tmp_path, FINE_TUNES[name])
    eos = json.loads((TINY / "tokenizer_config.json").read_text())["eos_token"]

    def expected(messages):
        text = reference.render(FINE_TUNES[name], {"messages": messages}, eos=eos)
        return {"text": text, "ids": tokenizer.encode(text, add_special_tokens=False).ids}

    assert tokenize(model, {"messages": TALK}) == expected(TALK)
    reply = run_json("run", model, "--chat", "-p", "Hi", "-n", 1)
    assert reply["prompt_ids"] == expected(HELLO)["ids"]
    assert run_json("inspect", model)["template"] == "custom"
    run("convert", model, "-o", tmp_path / "model.gguf")
    assert tokenize(tmp_path / "model.gguf", TALK) == expected(TALK)


def test_a_template_file_replaces_the_models_own(tmp_path, tiny):
    path = template_file(tmp_path, "\ufeff" + FINE_TUNES["alpaca"].replace("\n", "\r\n"))
    rendered = tokenize(tiny, HELLO, "--template", path)
    assert rendered["text"] == "<|begin_of_text|>### Instruction:\nHi\n\n### Response:"
    reply = run_json("run", tiny, "-p", "Hi", "-n", 1, "--template", path)
    assert reply["prompt_ids"] == rendered["ids"]
    notes = run("chat", tiny, "-n", 1, "--template", path, input=b"Hi\n").stderr.decode()
    assert f"[prompt {len(rendered['ids'])} tokens" in notes


def test_the_request_reaches_the_template(tmp_path, tiny):
    path = template_file(tmp_path, "{{ messages, tools, add_generation_prompt, mood, documents }}")
    request = {
        "model": "ignored",
        "messages": [{"role": "critic", "content": None, "z": 1, "a": 2.0}],
        "tools": [{}],
        "chat_template_kwargs": {"mood": "glad"},
        "add_generation_prompt": False,
    }
    expected = "([{'role': 'critic', 'z': 1, 'a': 2.0}], [{}], False, 'glad', None)"
    assert tokenize(tiny, request, "--template", path)["text"] == expected


def test_a_template_sees_the_pad_and_the_unknown_token(tmp_path, tiny, tokenizer):
    names = {"pad_token": "<|end_of_text|>", "unk_token": "<|begin_of_text|>"}
    path = template_file(tmp_path, "{{ pad_token }}a{{ unk_token }}")
    assert tokenize(tiny, HELLO, "--template", path)["text"] == "a"

    config = shutil.copytree(TINY, tmp_path / "source") / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | names))
    expected = [tokenizer.token_to_id(t) for t in (names["pad_token"], "a", names["unk_token"])]
    for model in (tmp_path / "model.trit", tmp_path / "model.gguf"):
        run("convert", config.parent, "-o", model)
        assert tokenize(model, HELLO, "--template", path)["ids"] == expected


def test_a_ggufs_pad_token_may_be_out_of_range(tmp_path):
    path = template_file(tmp_path, "a{{ pad_token }}")
    assert tokenize(BONSAI, HELLO, "--template", path)["text"] == "a<|endoftext|>"
    file = Gguf.read(BONSAI)
    file.keys["tokenizer.ggml.padding_token_id"] = 1 << 20
    assert tokenize(file.write(tmp_path / "in.gguf"), HELLO, "--template", path)["text"] == "a"


@pytest.mark.parametrize("name", ["think", "thinking", "enable_thinking"])
def test_a_variable_is_not_read_just_because_the_template_holds_its_letters(name):
    request = json.dumps({"messages": HELLO, "chat_template_kwargs": {name: False}}).encode()
    notes = run("tokenize", BONSAI, "--messages", "-", input=request).stderr.decode()
    assert (f"never reads `{name}`" in notes) == (name != "enable_thinking")


def test_what_a_template_never_reads_is_noted(tiny):
    request = json.dumps({"messages": HELLO, "tools": reference.TOOLS}).encode()
    result = run("tokenize", tiny, "--messages", "-", input=request)
    assert b"never reads `tools`" in result.stderr
    assert list(map(int, result.stdout.split())) == tokenize(tiny, HELLO)["ids"]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("{", "standard input is not valid JSON"),
        ({}, "needs `messages`"),
        ({"messages": []}, "at least one message"),
        ({"messages": ["Hi"]}, "`messages[0]` must be an object with a string `role`"),
        ({"messages": HELLO, "tools": {}}, "`tools` must be an array"),
        ({"messages": HELLO, "chat_template_kwargs": []}, "must be an object"),
        ({"messages": HELLO, "chat_template_kwargs": {"messages": []}}, "cannot replace"),
        ({"messages": HELLO, "add_generation_prompt": "no"}, "true or false"),
        (
            {"messages": HELLO, "continue_final_message": True, "add_generation_prompt": True},
            "cannot both",
        ),
        ({"messages": HELLO, "chat_template": "a"}, "separately (--template)"),
    ],
)
def test_a_bad_request_is_refused(tiny, request_, cause):
    text = request_ if isinstance(request_, str) else json.dumps(request_)
    assert cause in refusal("tokenize", tiny, "--messages", "-", input=text.encode())


def test_a_bad_template_is_refused(tmp_path, tiny):
    def error(source):
        return refusal("run", tiny, "-p", "Hi", "--template", template_file(tmp_path, source))

    assert "line 2 of the chat template: expected an expression" in error("\n{{ }}")
    assert "refuses this conversation: Not so" in error("{{ raise_exception('Not so') }}")
    assert "template is empty" in error("")
    assert "holds a NUL" in error("Hello there\0, and welcome")
    assert "gone.jinja" in refusal("run", tiny, "-p", "Hi", "--template", tmp_path / "gone.jinja")
    assert "needs --messages" in refusal("tokenize", tiny, "--template", "bitnet", status=2)
    assert "does not go with" in refusal("tokenize", tiny, "--messages", "-", "-p", "a", status=2)


def test_a_model_with_a_broken_template_still_completes_text(tmp_path):
    model = with_template(tmp_path, "{% if %}")
    assert run_json("run", model, "-p", "Hi", "-n", 1)["prompt_ids"]
    assert "line 1 of the chat template" in refusal("chat", model)


def test_a_chat_goes_on_after_a_message_that_the_template_refuses(tmp_path, tiny):
    source = "{{ raise_exception('Rude') if messages[-1].content == 'Bah' }}{{ messages | length }}"
    path = template_file(tmp_path, source)
    notes = run("chat", tiny, "-n", 1, "--template", path, input=b"Bah\nHi\n").stderr.decode()
    assert "Rude" in notes
    assert "[prompt 1 tokens" in notes


# ---- Special tokens ----

END = "<|eot_id|>"


@pytest.mark.parametrize(
    "expression",
    [
        "m.content",
        "m.role",
        "m.extra | tojson",
        "m.extra | list | first",
        "tools[0].name",
        "mood",
        "m.content[:4] + m.content[4:]",
        "'<|' + m.content[2:]",
        "m.content.upper().lower()",
        "m.content.replace('eot', 'eot')",
    ],
)
def test_no_text_of_a_request_becomes_a_special_token(tokenizer, expression):
    message = {"role": END, "content": END, "extra": {END: END}}
    request = {
        "messages": [message],
        "tools": [{"name": END}],
        "chat_template_kwargs": {"mood": END},
    }
    source = "{% set m = messages[0] %}" + END + "{{ " + expression + " }}{{ '<|eot' + '_id|>' }}"
    (answer,) = ask(TINY, [{"request": request, "source": source}])
    assert answer["text"].count(END) >= 3
    assert answer["ids"].count(tokenizer.token_to_id(END)) == 2
    assert bytes(answer["decoded"]).decode() == answer["text"]


def test_a_known_role_may_form_a_special_token_and_added_tokens_are_always_cut(tmp_path):
    tokenizer = Tokenizer.from_file(str(TINY / "tokenizer.json"))
    tokenizer.add_special_tokens(["<|user|>"])
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    path = template_file(tmp_path, "<|{{ messages[0].role }}|>{{ messages[0].content }}")

    def ids(role):
        messages = reference.turns((role, "<think>"))
        return tokenize(tmp_path / "tokenizer.json", messages, "--template", path)["ids"]

    assert ids("user") == [tokenizer.token_to_id("<|user|>"), tokenizer.token_to_id("<think>")]
    assert tokenizer.token_to_id(END) not in ids("eot_id")


@pytest.mark.parametrize("own", [True, False])
def test_a_reply_stops_at_the_templates_end_of_turn(tmp_path, tiny, tokenizer, own):
    """A special token trades ids with the token that the model begins its reply with."""
    flags = ["--chat", "-p", "Hi", "-n", 3, "--temp", 0]
    first = run_json("run", tiny, *flags, "--template", template_file(tmp_path, "ROMEO"))["ids"][0]
    source = "ROMEO{% for m in messages if m.role == 'assistant' %}{{ m.content }} END{% endfor %}"
    end, described = "<|end_header_id|>", json.loads(tokenizer.to_str())
    described["model"]["vocab"] |= {
        end: first,
        tokenizer.id_to_token(first): tokenizer.token_to_id(end),
    }
    next(added for added in described["added_tokens"] if added["content"] == end)["id"] = first
    changed = Tokenizer.from_str(json.dumps(described))

    def finish(template):
        model = with_template(tmp_path / str(len(template)), template if own else "Hi", changed)
        given = [] if own else ["--template", template_file(tmp_path, template)]
        notes = run("chat", model, *flags[3:], *given, input=b"Hi\n").stderr.decode()
        reason = run_json("run", model, *flags, *given)["finish_reason"]
        assert ("cut off" in notes) == (reason == "length")
        return reason

    assert finish(source) == "length"
    assert finish(source.replace("END", end)) == "stop"
