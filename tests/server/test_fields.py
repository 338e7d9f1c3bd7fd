"""Requests as the clients of OpenAI, vLLM, llama.cpp and Ollama write them."""

import gzip
import json
import zlib

import pytest
from support.program import run_json
from support.server import CHAT, COMPLETIONS, CONTEXT, user

ASK = user("What news?")
MOOD = {"enum": ["happy", "sad"]}
IGNORED = "Tritium-Ignored-Fields"


def fitting(schema, **more):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema} | more}}


def answer(server, *messages, **fields):
    defaults = {"messages": messages or [ASK], "temperature": 0}
    response = server.post(CHAT, **defaults | fields)
    assert IGNORED not in response.headers
    return response.json()["choices"]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"repetition_penalty": 3}, {"repeat_penalty": 3, "repeat_last_n": CONTEXT}),
        ({"repeat_penalty": 3, "repeat_last_n": -1}, {"repetition_penalty": 3}),
        ({"n_predict": 3}, {"max_tokens": 3}),
        ({"options": {"num_predict": 3}}, {"max_tokens": 3}),
        ({"stop": ["", "e"]}, {"stop": "e"}),
        ({"logit_bias": [[300, 100]]}, {"logit_bias": {300: 100}}),
        ({"response_format": {"type": "json_object", "schema": MOOD}}, fitting(MOOD)),
        ({"guided_json": json.dumps(MOOD)}, fitting(MOOD)),
        ({"structured_outputs": {"json": MOOD}}, fitting(MOOD)),
        ({"json_schema": MOOD}, fitting(MOOD)),
        ({"format": "json"}, {"response_format": {"type": "json_object"}}),
        (fitting(None, name="any"), {"response_format": {"type": "json_object"}}),
    ],
    ids=str,
)
def test_a_field_has_its_meaning(server, theirs, ours):
    assert answer(server, **theirs) == answer(server, **ours) != answer(server)


@pytest.mark.parametrize(
    "fields",
    [
        {"stop": ""},
        {"reasoning_effort": "none"},
        {"think": False},
        {"keep_alive": "5m"},
        {"repeat_penalty": 3, "repeat_last_n": 0},
        {"mirostat": 0, "typical_p": 1.0, "grammar": "", "stop_token_ids": [], "echo": False},
    ],
    ids=str,
)
def test_a_field_that_is_off_changes_nothing(server, fields):
    assert answer(server, **fields) == answer(server)


def test_no_limit_on_tokens(server):
    reply = server.complete([5] * (CONTEXT - 40), max_tokens=-1, ignore_eos=True)
    assert reply["usage"]["completion_tokens"] == 40


def test_a_banned_token(server):
    first = server.tokenize(server.text("ROMEO:", max_tokens=1))
    assert (
        server.tokenize(server.text("ROMEO:", max_tokens=1, logit_bias=[[*first, False]])) != first
    )


def test_an_unknown_field_is_named_in_a_header_and_once_in_the_log(serve, tiny):
    server = serve(tiny)
    strange = {"colour": 1, "a\r\nb: \x1b[2J": 2, "options": {"num_gpu": 1}, "nothing": None}
    for _ in range(2):
        response = server.post(COMPLETIONS, prompt="a", temperature=0, **strange)
        assert response.json()["choices"][0]["text"] == server.text("a")
        assert response.headers[IGNORED] == "num_gpu, colour, a??b:??[2J"
    assert server.log().count("`colour`") == 1
    assert "\x1b" not in server.log()
    many = server.post("/tokenize", prompt="a", **{f"f{i}": 1 for i in range(1000)})
    assert many.headers[IGNORED].endswith("f15, ...")


def test_what_a_schema_cannot_enforce_is_named_unless_it_is_strict(server):
    schema = {"type": "array", "items": {"type": "integer"}, "maxItems": 2, "uniqueItems": True}
    response = server.post(CHAT, messages=[ASK], seed=1, **fitting(schema))
    assert response.json()["unenforced"] == response.headers["Tritium-Unenforced"] == "uniqueItems"
    assert isinstance(json.loads(response.json()["choices"][0]["message"]["content"]), list)
    assert server.stream(CHAT, messages=[ASK], **fitting(schema))[0]["unenforced"] == "uniqueItems"
    error = server.post(CHAT, messages=[ASK], **fitting(schema, strict=True)).error()
    assert "uniqueItems" in error["message"]
    assert "unenforced" not in server.chat(ASK, **fitting(MOOD))


def test_a_huge_bound(server):
    schema = {"type": "integer", "minimum": 7, "maximum": (1 << 64) - 1}
    assert int(server.text([5, 6], max_tokens=40, **fitting(schema))) >= 7


@pytest.mark.parametrize("seed", [1 << 63, (1 << 63) + 1, (1 << 64) - 2])
def test_every_bit_of_a_seed_counts(server, tiny, seed):
    expected = run_json("run", tiny, "-p", "ROMEO:", "-n", 16, "--temp", 1, "-s", seed)
    assert server.text("ROMEO:", temperature=1, seed=seed) == expected["text"]


def test_a_seed_of_minus_one_is_drawn(server):
    assert "seed" in server.complete("a", temperature=1, seed=-1)


def test_compressed_bodies(serve, tiny):
    server = serve(tiny, "--max-body", 1000)
    body = b'{"prompt": "ROMEO:", "temperature": 0}'

    def send(encoding, data):
        return server.request("POST", COMPLETIONS, data, {"Content-Encoding": encoding})

    for encoding, data in [
        ("gzip", gzip.compress(body)),
        ("gzip", gzip.compress(body[:9]) + gzip.compress(body[9:])),
        ("deflate", zlib.compress(body)),
    ]:
        assert send(encoding, data).json()["choices"][0]["text"] == server.text("ROMEO:")
    assert "expands" in send("gzip", gzip.compress(body.ljust(500_000))).error(413)["message"]
    assert "cut off" in send("gzip", gzip.compress(body)[:-5]).error()["message"]
    assert "use gzip" in send("br", body).error(415)["message"]


@pytest.mark.parametrize("prefix", ["", "/v1/v1"])
def test_the_version_in_a_path_is_optional_and_no_way_round_the_key(serve, tiny, prefix):
    server = serve(tiny, "--api-key", "secret")
    path, body = f"{prefix}/chat/completions", {"messages": [ASK], "max_tokens": 1}
    assert server.request("POST", path, body).error(401)
    assert server.request("POST", path, body, {"x-api-key": "secre"}).error(401)
    assert server.request("POST", path, body, {"x-api-key": "secret"}).json()["choices"]
    assert server.get(f"{prefix}/models/tiny", {"x-api-key": "secret"}).json()["id"] == "tiny"


def test_a_refusal_is_the_assistants_text(server):
    plain = answer(server, ASK, {"role": "assistant", "content": "No."}, ASK)
    for refusal in ({"content": [{"type": "refusal", "refusal": "No."}]}, {"refusal": "No."}):
        assert answer(server, ASK, {"role": "assistant"} | refusal, ASK) == plain


@pytest.mark.parametrize("begun", ["I am the", "I am the "])
def test_continuing_the_assistants_message(server, begun):
    reply = server.chat(ASK, {"role": "assistant", "content": begun}, continue_final_message=True)
    prompt = "User: What news?<|eot_id|>Assistant: I am the"
    expected = server.complete(prompt, parse_special=True, max_tokens=12)
    assert reply["usage"]["prompt_tokens"] == expected["usage"]["prompt_tokens"]
    assert reply["choices"][0]["message"]["content"] == expected["choices"][0]["text"]


@pytest.mark.parametrize(
    ("accepted", "fitted"),
    [
        (["low", "medium", "xhigh"], {"minimal": "low", "medium": "medium", "high": "xhigh"}),
        (["low", "medium"], {"high": "medium", "max": "medium"}),
    ],
)
def test_an_effort_becomes_the_nearest_that_the_template_takes(
    serve, thinker, tmp_path, accepted, fitted
):
    template = tmp_path / "efforts.jinja"
    template.write_text(
        f"{{% if reasoning_effort | default('low') not in {accepted} %}}"
        "{{ raise_exception('No such effort.') }}{% endif %}"
        "{{ reasoning_effort }} {{ messages[0].content }}"
    )
    server = serve(thinker, "--template", template)
    scored = {"max_tokens": 2, "logprobs": True}
    for asked, taken in fitted.items():
        exact = answer(server, chat_template_kwargs={"reasoning_effort": taken}, **scored)
        assert answer(server, reasoning_effort=asked, **scored) == exact != answer(server, **scored)
        assert answer(server, reasoning={"effort": asked}, **scored) == exact
    kwargs = {"reasoning_effort": "high"}
    error = server.post(CHAT, messages=[ASK], chat_template_kwargs=kwargs).error()
    assert "No such effort" in error["message"]


def test_any_effort_turns_on_thinking_that_has_no_levels(serve, thinker, tmp_path):
    template = tmp_path / "switch.jinja"
    template.write_text("{{ messages[0].content }}{{ '<think>' if enable_thinking }}")
    server = serve(thinker, "--template", template, "--ignore-eos", "-n", 8)
    assert "reasoning_content" not in answer(server)[0]["message"]
    assert answer(server, reasoning_effort="high")[0]["message"]["reasoning_content"]
