"""Chat templates through the binding."""

import json

import pytest
from support.program import DATA, run

HELLO = [{"role": "user", "content": "Hi"}]
SOURCE = (
    "{{ raise_exception('Too many') if messages | length > 2 }}{{ mood }}{{ tools | tojson }}"
    '{# Calls are "arguments" in <tool_call>. #}'
    "{% for m in messages %}{{ m.content }}{{ m.tool_calls }}"
    "{{ '<|end_header_id|>' if m.role == 'assistant' }}{% endfor %}"
)


@pytest.fixture
def custom(tritium, tiny, tmp_path):
    (tmp_path / "t.jinja").write_text(SOURCE)
    with tritium.Model(tiny, template=tmp_path / "t.jinja", threads=1) as model:
        yield model


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_template_file_is_read_as_editors_save_it(tritium, tiny, tmp_path, encoding):
    source = "\ufeff{% if true %}\r\né:\r\n{{ messages[0].content }}{% endif %}"
    (tmp_path / "t.jinja").write_bytes(source.encode(encoding))
    with tritium.Model(tiny, template=tmp_path / "t.jinja", threads=1) as model:
        assert model.detokenize(model.tokenize_chat(HELLO)) == "é:\nHi"


def test_utf16_without_a_mark_is_refused_by_name(tritium, tiny, tmp_path):
    (tmp_path / "t.jinja").write_bytes(SOURCE.encode("utf-16-le"))
    with pytest.raises(tritium.FileError, match=r"t\.jinja: .* UTF-16 with no byte order mark"):
        tritium.Model(tiny, template=tmp_path / "t.jinja")


def test_a_schemas_text_may_keep_its_byte_order_mark(tritium, tiny):
    schema = '\ufeff{"const": 7}'
    with tritium.Model(tiny, threads=1) as model:
        assert model.chat(HELLO, json_schema=schema) == "7"
        assert model.batch([HELLO], json_schema=schema) == ["7"]
    assert run("run", tiny, "-p", "Hi", "-j", schema, "-t", 1).stdout == b"7"


def test_a_whole_request_reaches_a_template_file(custom):
    tools = [{"type": "function", "function": {"name": "f"}}]
    calls = [{"id": "é", "function": {"name": "f", "arguments": {}}}]
    messages = [*HELLO, {"role": "assistant", "content": None, "tool_calls": calls}]
    ids = custom.tokenize_chat(messages, tools=tools, chat_template_kwargs={"mood": "glad"})
    expected = f"glad{json.dumps(tools)}Hi{calls}<|end_header_id|>"
    assert ids == custom.tokenize(expected, bos=False, special=True)


def test_a_reply_stops_at_that_templates_end_of_turn(custom):
    (end,) = custom.tokenize("<|end_header_id|>", bos=False, special=True)
    options = {"logit_bias": {end: 100}, "max_tokens": 3}
    assert custom.chat("Hi", **options).finish_reason == "stop"
    assert custom.generate("Hi", **options).finish_reason == "length"


def test_refusals_are_argument_errors(tritium, custom):
    with pytest.raises(tritium.ArgumentError, match=r"line 1 of the chat template: .*Too many"):
        custom.chat(HELLO * 3)
    with pytest.raises(tritium.ArgumentError, match="never reads `speed`"):
        custom.chat(HELLO, chat_template_kwargs={"speed": 1})
    with pytest.raises(TypeError, match="not set"):
        custom.chat(HELLO, tools=[{"a": {1}}])


def test_a_plain_message_may_hold_any_bytes(model):
    ids = model.tokenize_chat([{"role": "user", "content": b"a\xff\0b"}])
    assert ids == model.tokenize(b"User: a\xff\0b<|eot_id|>Assistant: ", special=True)


def test_content_in_parts_reaches_the_model_as_text_or_not_at_all(tritium, model):
    text = [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}]
    assert model.tokenize_chat(text) == model.tokenize_chat("Hi")
    with tritium.Model(DATA / "bonsai/qwen35/PTQ1_0.gguf", threads=1) as bonsai:
        assert bonsai.tokenize_chat(text) == bonsai.tokenize_chat("Hi")
        with pytest.raises(tritium.ArgumentError, match="`image_url`; models take text only"):
            bonsai.tokenize_chat(image)
