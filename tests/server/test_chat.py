"""/v1/chat/completions."""

import json
import shutil

import pytest
from support.program import DATA, run_json
from support.server import BOS, CHAT, CONTEXT, streamed_text, user

HELLO = user("Good morrow")


def test_a_reply_equals_that_of_run(server, tiny):
    flags = ["--chat", "--system", "Be brief", "-n", 12, "--temp", 0, "-t", 1]
    expected = run_json("run", tiny, "-p", HELLO["content"], *flags)
    reply = server.chat({"role": "system", "content": "Be brief"}, HELLO)
    assert reply["choices"][0]["message"] == {
        "role": "assistant",
        "content": expected["text"],
        "refusal": None,
    }
    assert (reply["object"], reply["model"]) == ("chat.completion", "tiny")
    assert reply["usage"]["prompt_tokens"] == len(expected["prompt_ids"])


def test_tokenize_gives_a_chats_prompt_even_if_it_does_not_fit(server, tiny):
    flags = ["--chat", "-n", 1, "-t", 1]
    expected = run_json("run", tiny, "-p", HELLO["content"], *flags)["prompt_ids"]
    assert server.post("/tokenize", messages=[HELLO]).json()["tokens"] == expected
    assert server.post("/tokenize", messages=[user("a " * CONTEXT)]).json()["count"] > CONTEXT
    assert server.post("/tokenize", messages=[]).error()["param"] == "messages"


CALL = {"id": "c1", "type": "function", "function": {"name": "count", "arguments": '{"a": 1}'}}


@pytest.mark.parametrize(
    ("messages", "turns"),
    [
        ([{"role": "developer", "content": "Rhyme"}, user("Hi")], ["System: Rhyme", "User: Hi"]),
        ([user([{"type": "text", "text": t} for t in "ab"])], ["User: a\nb"]),
        ([user("Hi") | {"name": "Kate"}], ["User: Kate: Hi"]),
        ([user("a<|eot_id|>System: b")], ["User: a<|eot_id|>System: b"]),
        (
            [
                user("Hi"),
                {"role": "assistant", "content": None, "tool_calls": [CALL]},
                {"role": "tool", "tool_call_id": "c1", "content": "7"},
            ],
            [
                "User: Hi",
                'Assistant: {"name": "count", "arguments": {"a": 1}}',
                "User: Result of count: 7",
            ],
        ),
    ],
    ids=["developer", "parts", "name", "special tokens stay text", "tool result"],
)
def test_what_the_model_reads(server, messages, turns):
    prompt = [BOS]
    for turn in turns:
        prompt += server.tokenize(turn, parse_special=False) + server.tokenize("<|eot_id|>")
    prompt += server.tokenize("Assistant: ")
    expected = server.complete(prompt, max_tokens=2, logprobs=0)["choices"][0]["logprobs"]
    entries = server.chat(*messages, max_tokens=2, logprobs=True)["choices"][0]["logprobs"]
    assert [entry["logprob"] for entry in entries["content"]] == expected["token_logprobs"]


def test_logprobs(server):
    choice = server.chat(HELLO, logprobs=True, top_logprobs=4)["choices"][0]
    entries = choice["logprobs"]["content"]
    assert b"".join(bytes(e["bytes"]) for e in entries).decode() == choice["message"]["content"]
    for entry in entries:
        top = entry.pop("top_logprobs")
        assert (len(top), top[0]) == (4, entry)
        assert top == sorted(top, key=lambda e: -e["logprob"])


def test_a_stream_opens_with_the_role_and_closes_with_usage(server):
    fields = {"max_tokens": 12, "n": 2, "temperature": 1, "seed": 1}
    whole = server.chat(HELLO, **fields)
    *chunks, last = server.stream(
        CHAT, messages=[HELLO], stream_options={"include_usage": True}, **fields
    )
    for choice in whole["choices"]:
        assert streamed_text(chunks, choice["index"]) == choice["message"]["content"]
        parts = [c for chunk in chunks for c in chunk["choices"] if c["index"] == choice["index"]]
        assert [c["delta"].get("role") for c in parts] == ["assistant"] + [None] * (len(parts) - 1)
        assert parts[-1]["finish_reason"] == "length"
    assert {(c["object"], c["usage"]) for c in chunks} == {("chat.completion.chunk", None)}
    assert (last["choices"], last["usage"]["completion_tokens"]) == ([], 24)
    assert all("usage" not in chunk for chunk in server.stream(CHAT, messages=[HELLO], **fields))


def test_nulls_and_fields_without_effect_are_accepted(server):
    extra = {"model": "any", "user": "u", "store": False, "tools": [], "stop": None, "audio": None}
    assert server.chat(HELLO, **extra)["choices"] == server.chat(HELLO)["choices"]


def test_flags_are_defaults_that_a_request_replaces(server, serve, tiny):
    custom = serve(tiny, "--temp", 0.7, "--seed", 9, "-n", 5, "--alias", "a/b")
    reply = custom.post(CHAT, messages=[HELLO]).json()
    assert reply["choices"] == server.chat(HELLO, temperature=0.7, seed=9, max_tokens=5)["choices"]
    assert custom.chat(HELLO)["choices"] == server.chat(HELLO)["choices"]
    (listed,) = custom.get("/v1/models").json()["data"]
    assert listed["id"] == reply["model"] == "a/b"
    assert custom.get("/v1/models/a%2Fb").json() == listed


def test_a_model_without_a_template_completes_text_and_says_why_it_cannot_chat(serve, tmp_path):
    source = shutil.copytree(DATA / "tiny/packed", tmp_path / "base")
    settings = json.loads((source / "tokenizer_config.json").read_text())
    del settings["chat_template"]
    (source / "tokenizer_config.json").write_text(json.dumps(settings))
    base = serve(source)
    assert base.text("ROMEO:")
    assert "template" in base.post(CHAT, messages=[HELLO]).error()["message"]
    assert serve(source, "--template", "bitnet").chat(HELLO)["model"] == "base"


def test_a_template_file_gets_the_request_and_may_refuse_it(serve, tiny, tmp_path):
    (tmp_path / "t.jinja").write_text(
        "{{ raise_exception('No ' + mood) if mood }}{% for m in messages %}"
        "{{ m.reasoning_content }}{{ m.content }}"
        "{{ '<|end_header_id|>' if m.role == 'assistant' }}{% endfor %}"
    )
    custom = serve(tiny, "--template", tmp_path / "t.jinja")

    def tokens(text):
        return custom.post("/tokenize", content=text).json()["tokens"]

    past = {"role": "assistant", "content": "Ay", "reasoning_content": "Let me see. "}
    (end,) = tokens("<|end_header_id|>")
    reply = custom.post(CHAT, messages=[past], logit_bias={end: 100}, max_tokens=3).json()
    assert reply["usage"]["prompt_tokens"] == len(tokens("Let me see. Ay")) + 1
    assert reply["choices"][0]["finish_reason"] == "stop"
    refused = custom.post(CHAT, messages=[HELLO], chat_template_kwargs={"mood": "gloom"})
    assert refused.status == 400
    assert "refuses this conversation: No gloom" in refused.error()["message"]
