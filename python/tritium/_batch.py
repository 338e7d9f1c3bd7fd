"""Many requests as one job of `tritium batch`, which has the server's scheduler."""

from __future__ import annotations

import json
import math
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _c, _options, _program, _schema
from ._chat import Messages, as_json, as_messages
from ._errors import ArgumentError, ContextFullError, Error, FileError, OutOfMemoryError
from ._options import Options
from ._reply import BatchReply, ToolCall

Request = Messages | Mapping[str, Any]
"""A chat's messages; the body of a chat or a completion; or a whole line of a batch file."""

_FIELD_NAMES = {"repeat_window": "repeat_last_n"}
_FLAG_NAMES = {
    "context_length": "ctx",
    "prompt_cache_read_only": "prompt-cache-ro",
}
_ONLY_FLAGS = ("draft", "prompt_cache", "prompt_cache_read_only")
_OTHER_TOKEN_LIMITS = {"max_completion_tokens", "n_predict", "num_predict"}
_WRONG_USAGE = 2
_ERRORS = {"context_length_exceeded": ContextFullError, "out_of_memory": OutOfMemoryError}


def as_flags(settings: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in settings.items():
        flag = "--" + _FLAG_NAMES.get(name, name.replace("_", "-"))
        if value is True:
            flags.append(flag)
        elif value is not None and value is not False:
            flags.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return flags


# ---- Requests ----


def _response_format(schema: _schema.Schema, lenient: bool) -> dict[str, Any]:
    try:
        parsed = json.loads(
            _c.utf8("json_schema", _schema.schema_text(schema))
        )  # bytes may have a BOM
    except ValueError as error:
        raise ArgumentError(f"json_schema is not valid JSON: {error}") from None
    wrapper = {"name": "reply", "schema": parsed, "strict": not lenient}
    return {"type": "json_schema", "json_schema": wrapper}


def as_fields(options: Options) -> dict[str, Any]:
    """The options under the server's names, except those that only the command takes."""
    _options.check_names(options)
    fields: dict[str, Any] = {
        _FIELD_NAMES.get(name, name): value
        for name, value in options.items()
        if value is not None and name not in (*_ONLY_FLAGS, "json_schema", "lenient_schema")
    }
    if (schema := options.get("json_schema")) is not None:
        fields["response_format"] = _response_format(schema, _schema.is_lenient(options))
    if "logit_bias" in fields:
        biases = _c.mapping("logit_bias", fields["logit_bias"]).items()
        fields["logit_bias"] = {str(k): False if v == -math.inf else v for k, v in biases}
    if fields.get("top_logprobs"):
        fields["logprobs"] = True
    return fields


def _defaults_for(body: Mapping[str, Any], common: Mapping[str, Any]) -> dict[str, Any]:
    defaults = dict(common)
    if body.keys() & _OTHER_TOKEN_LIMITS:
        defaults.pop("max_tokens", None)
    if "prompt" in body and defaults.pop("logprobs", False):  # in a completion, it is a count
        defaults["logprobs"] = defaults.pop("top_logprobs", 0)
    return defaults


def _as_line(index: int, request: Request, common: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(request, Mapping):
        request = {"messages": request}
    if "body" not in request:
        url = "/v1/completions" if "prompt" in request else "/v1/chat/completions"
        body = {key: value for key, value in request.items() if key != "custom_id"}
        request = {"custom_id": request.get("custom_id", str(index)), "url": url, "body": body}
    own = _c.mapping("body", request["body"])
    body = {**_defaults_for(own, common), **own}
    if "messages" in body:
        body["messages"] = as_messages(body["messages"])
    if "tools" in body:
        body["tools"] = _schema.as_tools(body["tools"])
    if isinstance(body.get("response_format"), _schema.SchemaClass):
        body["response_format"] = _response_format(body["response_format"], lenient=True)
    return {"method": "POST", **request, "body": body}


def _class_of(request: Request, common: _schema.Schema | None) -> _schema.SchemaClass | None:
    body = request.get("body", request) if isinstance(request, Mapping) else {}
    return _schema.as_class(body.get("response_format", common))


def _encode(index: int, request: Request, common: Mapping[str, Any]) -> bytes | Error:
    try:
        return as_json(_as_line(index, request, common))
    except (TypeError, ValueError) as error:
        return ArgumentError(f"request {index}: {error}")


# ---- Results ----


def _as_choice(response: Mapping[str, Any]) -> dict[str, Any]:
    """A body from /v1/responses, in the shape of a chat's choice."""

    def items(kind: str) -> list[dict[str, Any]]:
        return [item for item in response["output"] if item["type"] == kind]

    def text(kind: str) -> str:
        return "".join(part["text"] for item in items(kind) for part in item["content"])

    calls = [{"id": item["call_id"], "function": item} for item in items("function_call")]
    message = dict(content=text("message"), reasoning_content=text("reasoning"), tool_calls=calls)
    finish = "length" if response["incomplete_details"] else "tool_calls" if calls else "stop"
    return {"message": message, "finish_reason": finish}


def _as_reply(result: Mapping[str, Any], schema: _schema.SchemaClass | None) -> BatchReply | Error:
    response = result["response"]
    if result["error"]:
        ours = response and response["status_code"] >= 500
        kind = _ERRORS.get(result["error"]["code"], Error if ours else ArgumentError)
        return kind(result["error"]["message"])
    body = response["body"]
    choice = _as_choice(body) if "output" in body else body.get("choices", [{}])[0]
    message = choice.get("message", {})
    reply = BatchReply(message.get("content") or choice.get("text", ""))
    reply.custom_id, reply.body, reply._schema = result["custom_id"], body, schema
    reply.reasoning = message.get("reasoning_content", "")
    reply.tool_calls = [
        ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
        for call in message.get("tool_calls", [])
    ]
    reply.finish_reason = choice.get("finish_reason", "")
    reply.unenforced = body["unenforced"].split(", ") if "unenforced" in body else []
    return reply


def _answer(
    model: Path, flags: Sequence[str], requests: _c.StrPath, output: _c.StrPath
) -> list[dict[str, Any]]:
    files = [f"--file={os.path.abspath(requests)}", f"--output={os.path.abspath(output)}"]
    status, _, failure = _program.run(["batch", *flags, *files, "--", model])
    if failure and not re.match(r"\d+ of \d+ requests failed", failure):
        raise (ArgumentError if status == _WRONG_USAGE else FileError)(failure)
    with open(output, "rb") as results:
        return [json.loads(line) for line in results if line.strip()]


def run(
    model: Path,
    flags: Sequence[str],
    requests: _c.StrPath | Iterable[Request],
    output: _c.StrPath | None,
    chat: Mapping[str, Any],
    options: Options,
) -> list[BatchReply | Error]:
    """`chat` has the fields that only a chat takes."""
    common = {name: value for name, value in chat.items() if value is not None} | as_fields(options)
    flags = [*flags, *as_flags({name: options.get(name) for name in _ONLY_FLAGS})]
    schema = options.get("json_schema")
    with tempfile.TemporaryDirectory(prefix="tritium-") as folder:
        output = output if output is not None else Path(folder, "results.jsonl")
        if isinstance(requests, str | os.PathLike):
            if common:
                raise ArgumentError(
                    f"the requests of a file are taken as they are; put {next(iter(common))} into "
                    "each, or pass them as a list"
                )
            return [_as_reply(r, None) for r in _answer(model, flags, requests, output)]

        if isinstance(requests, Mapping):
            raise TypeError("requests must be a list or a path; put a single request in a list")
        requests = list(requests)
        if not requests:
            return []
        lines = [_encode(index, request, common) for index, request in enumerate(requests)]
        # A request that cannot be encoded still gets a line, so that the others keep their numbers.
        path = Path(folder, "requests.jsonl")
        path.write_bytes(b"".join((b"{}" if isinstance(x, Error) else x) + b"\n" for x in lines))
        results = _answer(model, flags, path, output)
    return [
        line if isinstance(line, Error) else _as_reply(result, _class_of(request, schema))
        for request, line, result in zip(requests, lines, results, strict=True)
    ]
