"""The built-in chat templates against Jinja itself."""

import json
import random

import pytest
from support import jinja2_reference as reference
from support.program import refusal, run_json
from support.text_driver import TINY, ask
from support.vocabularies import save, save_llama3, texts
from tokenizers import Tokenizer

BOS = "<|begin_of_text|>"
MARKS = ["<|start_header_id|>", "<|end_header_id|>", "<|im_start|>", "<|im_end|>", "<|endoftext|>"]
HELLO = [{"role": "user", "content": "Hi"}]


@pytest.fixture(scope="module")
def tokenizer():
    """Has the special tokens of every template."""
    made = Tokenizer.from_file(str(TINY / "tokenizer.json"))
    made.add_special_tokens(MARKS)
    return made


@pytest.fixture(scope="module")
def jinja():
    return ask(TINY, [{"templates": True}])[0]


def chat(folder, tokenizer, template, conversations, name=None):
    save(folder, json.loads(tokenizer.to_str()), chat_template=template)
    return ask(folder, [{"chat": messages, "template": name} for messages in conversations])


def render(template, messages):
    text = reference.render(template, {"messages": messages}, eos="<|endoftext|>")
    return BOS + text.removeprefix(BOS)


def conversations():
    draw = random.Random(1)
    contents = [text.replace("<|eot_id|>", "") for text in texts(8, 300)]
    roles = ["system", "user", "assistant"]
    return [
        [{"role": draw.choice(roles), "content": contents.pop()} for _ in range(1 + i % 5)]
        for i in range(60)
    ]


@pytest.mark.parametrize("name", ["bitnet", "llama3", "chatml", "falcon3"])
def test_a_template_is_recognised_and_renders_as_jinja_does(tmp_path, tokenizer, jinja, name):
    answers = chat(tmp_path, tokenizer, jinja[name], conversations())
    for messages, answer in zip(conversations(), answers, strict=True):
        expected = tokenizer.encode(render(jinja[name], messages), add_special_tokens=False)
        assert answer["ids"] == expected.ids, messages
    assert chat(tmp_path, tokenizer, None, conversations(), name) == answers


def test_2b4ts_published_prompt(tmp_path):
    messages = [{"role": "user", "content": "How are you?"}]
    (answer,) = ask(save_llama3(tmp_path), [{"chat": messages, "template": "bitnet"}])
    assert answer["ids"] == [128000, 1502, 25, 2650, 527, 499, 30, 128009, 72803, 25, 220]


def test_layout_inside_tags_does_not_hide_a_template(tmp_path, tokenizer, jinja):
    other = jinja["chatml"].replace("'", '"').replace(" + ", "+").replace("\\n", "\n") + "\n"
    expected = chat(tmp_path, tokenizer, jinja["chatml"], [HELLO])
    assert chat(tmp_path, tokenizer, other, [HELLO]) == expected
    assert chat(tmp_path, tokenizer, [{"name": "default", "template": other}], [HELLO]) == expected


TOOLS = (
    "{%- if tools %}\n{%- for tool in tools %}{% if tool %}{{ '{% else %}' }}{% else %}b"
    "{% endif %}{% else %}c{% endfor %}\n"
)


@pytest.mark.parametrize("name", ["chatml", "falcon3"])
def test_stripped_blanks_and_a_branch_for_tools_do_not_hide_a_template(
    tmp_path, tokenizer, jinja, name
):
    """Falcon3's is published with both."""
    spread = jinja[name].replace("{%", "\n  {%-").replace("{{", "\n  {{-")
    messages = conversations()[4]
    for template in (
        spread,
        TOOLS + "{%- else %}" + spread + "\n{%- endif %}",
        TOOLS + "{%- endif %}" + spread,
    ):
        (answer,) = chat(tmp_path, tokenizer, template, [messages])
        expected = tokenizer.encode(render(template, messages), add_special_tokens=False)
        assert answer["ids"] == expected.ids


@pytest.mark.parametrize(
    "opening",
    [
        "Be brief. {%- if tools %}{% endif %}",
        TOOLS + "{% else %}Be brief.{% endif %}",
        TOOLS + "{% elif messages %}Be brief.{% else %}{% endif %}",
        TOOLS + "{% elif messages %}Be brief.{% endif %}",
        "{% if tools or messages %}Be brief.{% endif %}",
    ],
)
def test_any_other_template_gets_no_bos_but_its_own(tmp_path, tokenizer, jinja, opening):
    for template in opening + jinja["chatml"], "{{ bos_token }}" + opening + jinja["chatml"]:
        (answer,) = chat(tmp_path, tokenizer, template, [HELLO])
        expected = reference.render(template, {"messages": HELLO})
        assert answer["ids"] == tokenizer.encode(expected, add_special_tokens=False).ids


@pytest.mark.parametrize("name", ["bitnet", "llama3", "chatml", "falcon3"])
def test_special_names_in_a_message_stay_text(tmp_path, tokenizer, name):
    content = "".join([BOS, "<|eot_id|>", *MARKS, "<|eot_id"])
    plain, named = chat(tmp_path, tokenizer, None, [HELLO, [HELLO[0] | {"content": content}]], name)
    special = tokenizer.get_added_tokens_decoder()
    assert [i for i in named["ids"] if i in special] == [i for i in plain["ids"] if i in special]
    assert content.encode() in bytes(named["decoded"])


def test_refusals_name_the_cause_and_the_way_out(tmp_path, tokenizer, jinja):
    def error(template, messages=HELLO):
        return chat(tmp_path, tokenizer, template, [messages])[0]["error"]

    assert "no chat template: pick a built-in template (bitnet, llama3," in error(None)
    assert "line 2 of the chat template: expected 'endif'" in error("{% if tools %}\nHi")
    assert 'the role "tool"' in error(jinja["bitnet"], [{"role": "tool", "content": ""}])
    assert "at least one message" in error(jinja["bitnet"], [])


def test_the_template_flag(tiny):
    command = ["run", tiny, "--chat", "-p", "Hi", "-n", 1, "--template"]
    expected = ask(TINY, [{"chat": HELLO}])[0]["ids"]
    assert run_json(*command, "bitnet")["prompt_ids"] == expected
    assert run_json(*command, "llama3")["prompt_ids"] != expected
    assert "<|im_end|>, which this model has no token for" in refusal(*command, "chatml")
    assert "chatml, falcon3, not 'alpaca'" in refusal(*command, "alpaca", status=2)
