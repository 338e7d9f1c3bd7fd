"""A conversation, as the arguments of the library's functions that encode one."""

from __future__ import annotations

import ctypes as c
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _c
from ._c import library
from ._errors import ArgumentError

Messages = str | Sequence[Mapping[str, Any]]
"""One message from the user; or a list of {"role": ..., "content": ...}, with any other fields."""

Tools = Sequence[Mapping[str, Any]]
"""A list of {"type": "function", "function": {"name": ..., "parameters": ...}}."""

ToolChoice = str | Mapping[str, Any]
"""As OpenAI's: "auto", "none", "required", one function, or `allowed_tools`."""


def choose_template(template: _c.StrPath | None) -> _c.tritium_chat_options:
    """A path, or a string with a dot or a slash, is a Jinja file; any other string is a name."""
    if isinstance(template, os.PathLike) or (
        isinstance(template, str) and set(template) & set("./\\")
    ):
        source = _c.string("template", Path(template).read_text(encoding="utf-8-sig"))
        return _c.tritium_chat_options(template_source=source, strict=True, offer_tools=True)
    name = _c.string("template", template)
    return _c.tritium_chat_options(template_name=name, strict=True, offer_tools=True)


def _checked(messages: Messages) -> list[dict[str, Any]]:
    if isinstance(messages, str):
        return [{"role": "user", "content": messages}]
    if isinstance(messages, Mapping):
        raise TypeError("messages must be a str or a list; put a single message in a list")
    copies = [dict(_c.mapping(f"message {i}", message)) for i, message in enumerate(messages)]
    for index, message in enumerate(copies):
        if "role" not in message or not ("content" in message or message.get("tool_calls")):
            raise ArgumentError(f'message {index} needs a "role" and a "content"')
        content = message.get("content")
        if not isinstance(content, list) and not (content is None and message.get("tool_calls")):
            _c.utf8("content", message["content"])
    return copies


def _is_plain(message: Mapping[str, Any]) -> bool:
    return (
        _c.string("role", message["role"]) in (b"system", b"user", b"assistant")
        and isinstance(message.get("content"), str | bytes)
        and not any(message[key] for key in message.keys() - {"role", "content"})
    )


def _plain_value(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a chat holds what JSON can, not {type(value).__name__}")


def as_json(request: Mapping[str, Any]) -> bytes:
    return _c.utf8("the chat", json.dumps(request, ensure_ascii=False, default=_plain_value))


def encoding_call(
    template: _c.tritium_chat_options,
    messages: Messages,
    tools: Tools | None,
    tool_choice: ToolChoice | None,
    kwargs: Mapping[str, Any] | None,
) -> tuple[Any, ...]:
    """The function and its arguments. Plain messages may hold any bytes, which JSON cannot."""
    checked = _checked(messages)
    needs_json = tools or tool_choice or kwargs or template.template_source
    if not needs_json and all(map(_is_plain, checked)):
        native = (_c.tritium_message * len(checked))()
        for index, message in enumerate(checked):
            role, content = _c.utf8("role", message["role"]), _c.utf8("content", message["content"])
            native[index] = _c.tritium_message(role, content, len(content))
        return library.tritium_tokenize_chat, template.template_name, native, len(native)
    text = as_json(
        dict(messages=checked, tools=tools, tool_choice=tool_choice, chat_template_kwargs=kwargs)
    )
    return library.tritium_tokenize_chat_json, text, len(text), c.byref(template)


def with_thinking(kwargs: Mapping[str, Any] | None, think: bool | str | None) -> dict[str, Any]:
    """The template's variables, with those that `think` stands for. `kwargs` win."""
    asked: dict[str, Any] = {}
    if isinstance(think, bool):
        asked["enable_thinking"] = think
    elif isinstance(think, str):
        asked["enable_thinking"] = think not in ("off", "none")
        if think not in ("on", "off", "none"):
            asked["reasoning_effort"] = think
    elif think is not None:
        raise TypeError(f"think must be a bool or an effort's name, not {type(think).__name__}")
    return asked | dict(_c.mapping("chat_template_kwargs", kwargs or {}))
