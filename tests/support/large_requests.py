"""Requests of any size, in each API. Each function gives a path and a body."""

from support.server import CHAT, user

RESPONSES, MESSAGES, OLLAMA = "/v1/responses", "/v1/messages", "/api/chat"
APIS = {"chat": CHAT, "responses": RESPONSES, "anthropic": MESSAGES, "ollama": OLLAMA}
LINE = "To be, or not to be, that is the question. "


def with_messages(api, messages, **fields):
    return APIS[api], {"input" if api == "responses" else "messages": messages} | fields


def messages(api, count):
    turns = [user(LINE), {"role": "assistant", "content": LINE}] * (count // 2 + 1)
    return with_messages(api, turns[: count - 1] + [user(LINE)])


def parts(api, count):
    return with_messages(api, [user([{"type": "text", "text": LINE}] * count)])


def tools(api, count):
    def tool(name):
        function = {"name": name, "parameters": {"type": "object"}}
        if api == "anthropic":
            return {"name": name, "input_schema": function["parameters"]}
        return {"type": "function"} | (function if api == "responses" else {"function": function})

    return with_messages(api, [user(LINE)], tools=[tool(f"f{i}") for i in range(count)])


def calls(api, count):
    """All in one turn, with their results."""
    ids = [f"c{i}" for i in range(count)]
    if api == "responses":
        call = {"type": "function_call", "name": "f", "arguments": "{}"}
        result = {"type": "function_call_output", "output": LINE}
        turns = [item | {"call_id": i} for item in (call, result) for i in ids]
    elif api == "anthropic":
        uses = [{"type": "tool_use", "id": i, "name": "f", "input": {}} for i in ids]
        results = [{"type": "tool_result", "tool_use_id": i, "content": LINE} for i in ids]
        turns = [{"role": "assistant", "content": uses}, user(results)]
    else:
        function = {"name": "f", "arguments": {} if api == "ollama" else "{}"}
        made = [{"id": i, "type": "function", "function": function} for i in ids]
        results = [{"role": "tool", "tool_call_id": i, "content": LINE} for i in ids]
        turns = [{"role": "assistant", "tool_calls": made}, *results]
    return with_messages(api, [user(LINE), *turns])


def thoughts(api, count):
    """Parts of one turn's reasoning, which only Responses and Anthropic's API have."""
    if api == "responses":
        turn = {"type": "reasoning", "summary": [{"text": LINE}] * count}
    else:
        turn = {"role": "assistant", "content": [{"type": "thinking", "thinking": LINE}] * count}
    return with_messages(api, [user(LINE), turn, user(LINE)])
