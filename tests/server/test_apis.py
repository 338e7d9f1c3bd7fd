"""The Responses, Anthropic and Ollama APIs, on the wire. tests/clients has their own packages."""

import json
import re

import pytest
from support.program import DATA, ROOT, run
from support.server import CHAT, CONTEXT, Server, user

RESPONSES, MESSAGES, OLLAMA = "/v1/responses", "/v1/messages", "/api/chat"
IGNORED = "Tritium-Ignored-Fields"
SYSTEM, QUESTION = "Be brief.", "Who goes there?"
SAMPLING = {"temperature": 0.8, "seed": 5}
HOUSE = {
    "type": "object",
    "properties": {"house": {"enum": ["York", "Lancaster"]}},
    "required": ["house"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def thinker(tmp_path_factory):
    model = tmp_path_factory.mktemp("bonsai") / "bonsai.trit"
    run("convert", DATA / "bonsai/qwen35/Q2_0.gguf", "-o", model)
    with Server(model, "--think", "on", "--think-budget", 5) as running:
        yield running


def events(response):
    """Of a stream in which each event is named after its type."""
    assert response.status == 200, response.body
    assert response.headers["Content-Type"] == "text/event-stream"
    *blocks, rest = response.body.decode().split("\n\n")
    assert rest == ""
    pairs = [re.fullmatch(r"event: (\S+)\ndata: (.*)", block).groups() for block in blocks]
    assert all(json.loads(data)["type"] == name for name, data in pairs)
    return [json.loads(data) for _, data in pairs]


def joined(pieces, key):
    return "".join(piece.get(key, "") for piece in pieces)


# ---- Each of these gives (reasoning, answer) ----


def by_chat(server, limit):
    system = {"role": "system", "content": SYSTEM}
    message = server.chat(system, user(QUESTION), max_tokens=limit, **SAMPLING)["choices"][0][
        "message"
    ]
    return message.get("reasoning_content", ""), message["content"]


def by_responses(server, limit, stream):
    fields = {"instructions": SYSTEM, "input": QUESTION, "max_output_tokens": limit} | SAMPLING
    response = server.post(RESPONSES, stream=stream, **fields)
    sent = events(response) if stream else []
    output = (sent[-1]["response"] if stream else response.json())["output"]
    texts = {part["type"]: part["text"] for item in output for part in item["content"]}
    for kind in texts if stream else ():
        assert (
            joined([e for e in sent if e["type"] == f"response.{kind}.delta"], "delta")
            == texts[kind]
        )
    assert [event["sequence_number"] for event in sent] == list(range(len(sent)))
    return texts.get("reasoning_text", ""), texts["output_text"]


def by_anthropic(server, limit, stream):
    fields = {"system": SYSTEM, "messages": [user(QUESTION)], "max_tokens": limit} | SAMPLING
    response = server.post(MESSAGES, stream=stream, **fields)
    if stream:
        sent = events(response)
        assert (sent[0]["type"], sent[-1]["type"]) == ("message_start", "message_stop")
        pieces = [event["delta"] for event in sent if event["type"] == "content_block_delta"]
    else:
        pieces = response.json()["content"]
    return joined(pieces, "thinking"), joined(pieces, "text")


def ollama_lines(server, path, limit, **fields):
    response = server.post(path, options={"num_predict": limit} | SAMPLING, **fields)
    assert response.status == 200, response.body
    lines = [json.loads(line) for line in response.body.decode().split("\n")[:-1]]
    assert [line["done"] for line in lines] == [False] * (len(lines) - 1) + [True]
    return lines


def by_ollama_chat(server, limit, stream):
    messages = [{"role": "system", "content": SYSTEM}, user(QUESTION)]
    pieces = [
        line["message"]
        for line in ollama_lines(server, OLLAMA, limit, messages=messages, stream=stream)
    ]
    return joined(pieces, "thinking"), joined(pieces, "content")


def by_ollama_generate(server, limit, stream):
    lines = ollama_lines(
        server, "/api/generate", limit, system=SYSTEM, prompt=QUESTION, stream=stream
    )
    return joined(lines, "thinking"), joined(lines, "response")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", [by_responses, by_anthropic, by_ollama_chat, by_ollama_generate])
@pytest.mark.parametrize("which", ["server", "thinker"])
def test_a_reply_is_the_same_through_every_api(request, which, ask, stream):
    server = request.getfixturevalue(which)
    reasoning, answer = by_chat(server, 16)
    assert answer
    assert bool(reasoning) == (which == "thinker")
    assert ask(server, 16, stream) == (reasoning, answer)


def test_a_past_call_and_its_result_make_the_same_prompt_in_every_api(thinker):
    arguments, function = {"house": "York"}, {"name": "ask", "description": "Asks."}
    tool = {"type": "function", "function": function | {"parameters": HOUSE}}
    call = {
        "id": "c",
        "type": "function",
        "function": {"name": "ask", "arguments": json.dumps(arguments)},
    }
    answer = {"role": "tool", "tool_call_id": "c", "content": "A friend."}
    history = [user(QUESTION), {"role": "assistant", "tool_calls": [call]}, answer]
    expected = thinker.chat(*history, tools=[tool], max_tokens=1)["usage"]["prompt_tokens"]

    items = [
        user(QUESTION),
        {"type": "function_call", "call_id": "c", **call["function"]},
        {"type": "function_call_output", "call_id": "c", "output": "A friend."},
    ]
    tools = [{"type": "function", **tool["function"]}]
    reply = thinker.post(RESPONSES, input=items, tools=tools, max_output_tokens=1).json()
    assert reply["usage"]["input_tokens"] == expected

    use = {"type": "tool_use", "id": "c", "name": "ask", "input": arguments}
    result = {
        "type": "tool_result",
        "tool_use_id": "c",
        "content": [{"type": "text", "text": "A friend."}],
    }
    messages = [user(QUESTION), {"role": "assistant", "content": [use]}, user([result])]
    counted = thinker.post(
        f"{MESSAGES}/count_tokens", messages=messages, tools=[function | {"input_schema": HOUSE}]
    )
    assert counted.json() == {"input_tokens": expected}

    calls = [{"function": {"name": "ask", "arguments": arguments}}]
    messages = [
        user(QUESTION),
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "content": "A friend."},
    ]
    assert (
        ollama_lines(thinker, OLLAMA, 1, messages=messages, tools=[tool])[-1]["prompt_eval_count"]
        == expected
    )


def test_each_api_holds_an_answer_to_a_schema(server):
    form = {"type": "json_schema", "name": "house", "schema": HOUSE}
    texts = [
        server.post(RESPONSES, input=QUESTION, text={"format": form}).json()["output"][0][
            "content"
        ][0]["text"],
        server.post(MESSAGES, messages=[user(QUESTION)], output_config={"format": form}).json()[
            "content"
        ][0]["text"],
        joined(
            ollama_lines(server, "/api/generate", 99, prompt=QUESTION, format=HOUSE), "response"
        ),
    ]
    assert all(json.loads(text)["house"] in ("York", "Lancaster") for text in texts)


# ---- Responses ----


def test_a_response_that_is_cut_short_says_so(server):
    last = events(
        server.post(RESPONSES, input=QUESTION, max_output_tokens=2, temperature=0, stream=True)
    )[-1]
    assert last["type"] == "response.incomplete"
    assert last["response"]["incomplete_details"] == {"reason": "max_output_tokens"}
    assert last["response"]["usage"]["output_tokens"] == 2


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"previous_response_id": "resp_1"}, "stores no responses"),
        ({"input": [{"type": "item_reference", "id": "msg_1"}]}, "stores no responses"),
        ({"input": [user([{"type": "input_image", "image_url": "data:,"}])]}, "input_image"),
        ({"input": [{"id": "msg_1"}]}, "stores no responses"),
        ({"text": "json"}, "`text` must be an object"),
        ({"reasoning": "low"}, "`reasoning` must be an object"),
        ({"include": "message.output_text.logprobs"}, "`include` must be an array"),
        ({"tool_choice": {"type": "allowed_tools", "mode": "auto"}}, "`allowed_tools` must be"),
        ({"tools": [{"type": "web_search"}]}, "no tools of its own"),
        ({"input": []}, "`input` must be"),
        ({"include": ["message.output_text.logprobs"]}, "/v1/chat/completions"),
    ],
)
def test_what_responses_cannot_do_is_named(server, fields, phrase):
    assert phrase in server.post(RESPONSES, **{"input": QUESTION} | fields).error()["message"]


def test_a_response_repeats_its_settings_and_names_those_that_it_ignored(thinker):
    settings = {"reasoning": {"effort": "none", "summary": "auto"}, "text": {"verbosity": "low"}}
    harmless = {"prompt_cache_options": {"mode": "implicit"}, "max_tool_calls": 1}
    response = thinker.post(RESPONSES, input=QUESTION, max_output_tokens=1, **settings, **harmless)
    assert response.json().items() >= settings.items()
    assert response.headers[IGNORED] == "summary, verbosity"


def test_empty_instructions_make_no_system_message(server):
    def input_tokens(**fields):
        response = server.post(RESPONSES, input=QUESTION, max_output_tokens=1, **fields)
        return response.json()["usage"]["input_tokens"]

    assert input_tokens(instructions="") == input_tokens() < input_tokens(instructions=SYSTEM)
    for system in ("", []):
        counted = server.post(f"{MESSAGES}/count_tokens", messages=[user(QUESTION)], system=system)
        assert counted.json()["input_tokens"] == input_tokens()


# ---- Anthropic ----


def test_a_full_context_is_told_from_the_token_limit(server):
    ask = {"messages": [user(QUESTION)], "ignore_eos": True}
    room = CONTEXT - count_tokens(server, user(QUESTION))
    assert server.post(MESSAGES, max_tokens=room, **ask).json()["stop_reason"] == "max_tokens"
    *_, last_delta, _ = events(server.post(MESSAGES, max_tokens=2 * CONTEXT, stream=True, **ask))
    assert last_delta["delta"]["stop_reason"] == "model_context_window_exceeded"


def test_a_system_block_within_a_message_is_a_system_message(server):
    block = {"type": "mid_conv_system", "content": [{"type": "text", "text": SYSTEM}]}
    within = user([block, {"type": "text", "text": QUESTION}])
    system = {"role": "system", "content": SYSTEM}
    assert count_tokens(server, within) == count_tokens(server, system, user(QUESTION))


def test_thinking_is_counted_and_its_other_settings_are_named(thinker):
    thinking = {"type": "enabled", "budget_tokens": 3, "display": "omitted"}
    response = thinker.post(MESSAGES, messages=[user(QUESTION)], max_tokens=9, thinking=thinking)
    usage = response.json()["usage"]
    assert 0 < usage["output_tokens_details"]["thinking_tokens"] < usage["output_tokens"]
    assert response.headers[IGNORED] == "display"


def test_blocks_of_thinking_are_joined(thinker):
    def count(*thoughts):
        blocks = [{"type": "thinking", "thinking": thought} for thought in thoughts]
        turn = {"role": "assistant", "content": [*blocks, {"type": "text", "text": "I"}]}
        return count_tokens(thinker, user(QUESTION), turn)

    assert count(SYSTEM, QUESTION) == count(f"{SYSTEM}\n{QUESTION}") > count(SYSTEM)


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"output_config": "json"}, "`output_config` must be an object"),
        ({"output_config": {"effort": 3}}, "`output_config.effort` must be a string"),
        ({"thinking": {"type": "always"}}, "enabled, adaptive or disabled"),
        ({"thinking": {"type": "enabled", "budget_tokens": -1}}, "`budget_tokens` must be"),
    ],
)
def test_anthropics_malformed_settings_are_named(thinker, fields, phrase):
    response = thinker.post(MESSAGES, messages=[user(QUESTION)], **fields)
    assert response.status == 400
    assert phrase in json.loads(response.body)["error"]["message"]


def test_a_stop_sequence_is_reported(server):
    ask = {"messages": [user(QUESTION)], "max_tokens": 12, "temperature": 0}
    text = server.post(MESSAGES, **ask).json()["content"][0]["text"]
    stop = text[3:6]
    reply = server.post(MESSAGES, stop_sequences=["never", stop], **ask).json()
    assert (reply["stop_reason"], reply["stop_sequence"]) == ("stop_sequence", stop)
    assert reply["content"][0]["text"] == text[: text.index(stop)]


def test_a_last_message_of_the_assistants_is_continued(server):
    messages = [user(QUESTION), {"role": "assistant", "content": "I am the"}]
    reply = server.post(MESSAGES, messages=messages, max_tokens=8, temperature=0).json()
    expected = server.chat(
        *messages, max_tokens=8, continue_final_message=True, add_generation_prompt=False
    )
    assert reply["content"][0]["text"] == expected["choices"][0]["message"]["content"]
    counted = ollama_lines(server, OLLAMA, 1, messages=messages)[-1]["prompt_eval_count"]
    assert counted == expected["usage"]["prompt_tokens"]


def count_tokens(server, *messages):
    return server.post(MESSAGES + "/count_tokens", messages=messages).json()["input_tokens"]


def test_anthropics_neighbouring_messages_of_the_user_are_one_turn(server):
    blocks = [{"type": "text", "text": text} for text in (SYSTEM, QUESTION)]
    assert count_tokens(server, user(SYSTEM), user(QUESTION)) == count_tokens(server, user(blocks))


def test_an_assistants_message_with_no_blocks_does_not_continue_the_users(server):
    empty = {"role": "assistant", "content": []}
    assert count_tokens(server, user(QUESTION), empty) == count_tokens(server, user(QUESTION))


def test_a_continued_message_keeps_the_line_breaks_that_follow_it(thinker):
    [line_break] = thinker.post("/tokenize", content="\n").json()["tokens"]
    messages = [user(QUESTION), {"role": "assistant", "content": "Here is a list:"}]
    reply = thinker.chat(
        *messages, max_tokens=3, continue_final_message=True, logit_bias={line_break: 100}
    )
    assert reply["choices"][0]["message"]["content"] == "\n\n\n"


def test_what_clients_leave_out_of_a_tool_round_trip(thinker):
    def prompt_tokens(content, **fields):
        call = {"id": "c", "type": "function", "function": {"name": "ask", "arguments": "{}"}}
        result = {"role": "tool", "tool_call_id": "c", "content": content}
        history = [user(QUESTION), {"role": "assistant", "tool_calls": [call]}, result]
        return thinker.chat(*history, max_tokens=1, **fields)["usage"]["prompt_tokens"]

    assert prompt_tokens(None) == prompt_tokens("")
    assert prompt_tokens("", tools=[{"function": {"name": "ask"}}]) > prompt_tokens("")
    off = prompt_tokens("", reasoning={"enabled": False})
    assert off == prompt_tokens("", reasoning_effort="none") != prompt_tokens("")


def test_a_tools_failure_reaches_the_model(thinker):
    def count(**result):
        use = {"type": "tool_use", "id": "c", "name": "ask", "input": {}}
        result |= {"type": "tool_result", "tool_use_id": "c"}
        messages = [user(QUESTION), {"role": "assistant", "content": [use]}, user([result])]
        return thinker.post(f"{MESSAGES}/count_tokens", messages=messages).json()["input_tokens"]

    assert count(content="gone", is_error=True) == count(content="Error:\ngone")
    assert count(content="gone", is_error=False) < count(content="Error:\ngone")


def test_thinking_can_be_turned_off_or_given_a_budget(thinker):
    def kinds(thinking):
        reply = thinker.post(
            MESSAGES, messages=[user(QUESTION)], max_tokens=6, thinking=thinking, **SAMPLING
        )
        return [block["type"] for block in reply.json()["content"] if block.get("text") != ""]

    assert kinds({"type": "disabled"}) == ["text"]
    assert kinds({"type": "enabled", "budget_tokens": 2}) == ["thinking", "text"]
    assert kinds({"type": "enabled", "budget_tokens": 1024}) == ["thinking"]


def test_a_prompt_too_long_for_the_context_is_counted_but_not_run(server):
    messages = [user("To be, or not to be. " * 200)]
    assert server.post(f"{MESSAGES}/count_tokens", messages=messages).json()["input_tokens"] > 1000
    refused = server.post(MESSAGES, messages=messages)
    assert refused.status == 400
    assert json.loads(refused.body)["error"]["type"] == "invalid_request_error"


# ---- Ollama ----


def test_ollamas_clients_learn_of_the_model(thinker):
    (listed,) = thinker.get("/api/tags").json()["models"]
    assert listed["name"] == thinker.get("/v1/models").json()["data"][0]["id"]
    assert thinker.get("/api/ps").json()["models"] == [listed]
    assert listed["expires_at"] > listed["modified_at"]
    shown = thinker.post("/api/show", model=listed["name"]).json()
    assert "thinking" in shown["capabilities"]
    assert listed["capabilities"] == shown["capabilities"]
    assert shown["model_info"]["qwen35.block_count"] == 5
    assert thinker.get("/api/version").json()["version"] in run("--version").stdout.decode()


def test_ollamas_calls_may_come_in_several_messages(thinker):
    def prompt_tokens(*turns):
        results = [{"role": "tool", "tool_call_id": id, "content": "Done."} for id in "ba"]
        calls = [{"role": "assistant", "tool_calls": turn} for turn in turns]
        messages = [user(QUESTION), *calls, *results]
        return ollama_lines(thinker, OLLAMA, 1, messages=messages)[-1]["prompt_eval_count"]

    a, b = ({"id": id, "function": {"name": id, "arguments": {}}} for id in "ab")
    assert prompt_tokens([a], [b]) == prompt_tokens([a, b])


def test_a_raw_prompt_is_a_completion_and_no_prompt_only_loads(server):
    lines = ollama_lines(server, "/api/generate", 8, prompt="ROMEO:", raw=True)
    assert joined(lines, "response") == server.text("ROMEO:", max_tokens=8, **SAMPLING)
    assert [line["done_reason"] for line in ollama_lines(server, OLLAMA, 8)] == ["load"]


@pytest.mark.parametrize("path", [OLLAMA, "/api/generate"])
def test_no_prompt_and_no_time_to_keep_alive_is_answered_with_unload(server, path):
    def reasons(*durations):
        return {server.post(path, keep_alive=d).json()["done_reason"] for d in durations}

    assert reasons(0, 0.0, "0", "0s", "0h0m") == {"unload"}
    assert reasons(-1, 0.5, "10m", "0h5m", "") == {"load"}


def test_what_ollamas_own_client_sends_is_understood(server):
    def prompt_tokens(role, **fields):
        messages = [{"role": role, "content": QUESTION, "images": None}]
        options = {"num_predict": 1}
        response = server.post(OLLAMA, messages=messages, options=options, stream=False, **fields)
        assert IGNORED not in response.headers
        return response.json()["prompt_eval_count"]

    assert prompt_tokens("User", truncate=False, shift=False) == prompt_tokens("user")
    function = {"name": "now", "parameters": {"type": "object", "properties": None}}
    assert prompt_tokens("user", tools=[{"function": function}]) > prompt_tokens("user")


@pytest.mark.parametrize(
    ("path", "fields", "phrase"),
    [
        (OLLAMA, {"messages": [user("a") | {"images": ["AAAA"]}]}, "text only"),
        (OLLAMA, {"messages": [user("a") | {"images": "AAAA"}]}, "text only"),
        (OLLAMA, {"messages": [{"role": "assistant", "tool_calls": {}}]}, "must be an array"),
        (OLLAMA, {"messages": [user("a")], "logprobs": 5}, "true or false"),
        ("/api/generate", {"prompt": "a", "context": 1}, "/api/chat"),
        (OLLAMA, {"messages": [{"role": "tool", "content": "a"}]}, "must answer a call"),
        (OLLAMA, {"messages": [user("a")], "options": {"mirostat": 2}}, "mirostat"),
        ("/api/generate", {"prompt": "a", "context": [1, 2]}, "/api/chat"),
    ],
)
def test_what_ollamas_routes_cannot_do_is_named(server, path, fields, phrase):
    response = server.post(path, **fields)
    assert response.status == 400
    assert phrase in json.loads(response.body)["error"]


# ---- Access ----


def test_the_access_rules_cover_every_route(serve, tiny):
    table = (ROOT / "src/server/routes.c").read_text()
    routes = [
        route for route in re.findall(r'\{"(GET|POST)", "(/[^"]*)"', table) if route[1] != "/health"
    ]
    assert {CHAT, RESPONSES, MESSAGES, OLLAMA} <= {path for _, path in routes}
    guarded = serve(tiny, environment={"TRITIUM_API_KEY": "secret"})
    for method, path in routes:
        body = {} if method == "POST" else None
        assert guarded.request(method, path, body).status == 401, path
        assert guarded.request(method, path, body, {"x-api-key": "secret"}).status != 401, path
        foreign = {"x-api-key": "secret", "Origin": "https://elsewhere.example"}
        assert guarded.request(method, path, body, foreign).status == 403, path
    assert json.loads(guarded.post(MESSAGES).body)["error"]["type"] == "authentication_error"
