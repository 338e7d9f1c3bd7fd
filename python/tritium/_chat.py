"""A conversation, as the arguments of the library's functions that encode one."""

from __future__ import annotations

import ctypes as c
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from . import _c
from ._c import library
from ._errors import ArgumentError
from ._schema import SchemaClass, Tools, as_tools


@runtime_checkable
class MessageObject(Protocol):
    """A message as OpenAI's client and others return it: an instance of a pydantic class."""

    def model_dump(self, *, mode: str, exclude_none: bool) -> dict[str, Any]: ...


Messages = str | Sequence[Mapping[str, Any] | MessageObject]
"""One message from the user; or a list of {"role": ..., "content": ...}, with any other fields."""

ToolChoice = str | Mapping[str, Any]
"""As OpenAI's: "auto", "none", "required", one function, or `allowed_tools`."""


def choose_template(template: _c.StrPath | None) -> _c.tritium_chat_options:
    """A path, or a string with a dot or a slash, is a Jinja file; any other string is a name."""
    options = _c.tritium_chat_options(strict=True, offer_tools=True, openai_messages=True)
    if isinstance(template, os.PathLike) or (
        isinstance(template, str) and set(template) & set("./\\")
    ):
        options.template_source = _c.string("template", _c.read_text(template))
    else:
        options.template_name = _c.string("template", template)
    return options


def _as_dict(index: int, message: Mapping[str, Any] | MessageObject) -> dict[str, Any]:
    if isinstance(message, MessageObject):
        return message.model_dump(mode="json", exclude_none=True)
    return dict(_c.mapping(f"message {index}", message))


def _may_lack_content(message: Mapping[str, Any]) -> bool:
    others = ("tool_calls", "refusal", "reasoning", "reasoning_content")
    return message["role"] == "tool" or any(map(message.get, others))


def as_messages(messages: Messages) -> list[dict[str, Any]]:
    if isinstance(messages, str):
        return [{"role": "user", "content": messages}]
    if isinstance(messages, Mapping):
        raise TypeError("messages must be a str or a list; put a single message in a list")
    copies = [_as_dict(index, message) for index, message in enumerate(messages)]
    for index, message in enumerate(copies):
        if "role" not in message or not ("content" in message or _may_lack_content(message)):
            raise ArgumentError(f'message {index} needs a "role" and a "content"')
        content = message.get("content")
        if not isinstance(content, list) and not (content is None and _may_lack_content(message)):
            _c.utf8("content", message["content"])
    return copies


def _is_unicode(content: object) -> bool:
    return isinstance(content, str) and not re.search("[\ud800-\udfff]", content)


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
    if isinstance(value, type) and isinstance(value, SchemaClass):
        return value.model_json_schema()
    if isinstance(value, MessageObject):
        return value.model_dump(mode="json", exclude_none=True)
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
    checked = as_messages(messages)
    needs_json = tools or tool_choice or kwargs or template.template_source
    has_bytes = not all(_is_unicode(message.get("content")) for message in checked)
    if has_bytes and not needs_json and all(map(_is_plain, checked)):
        native = (_c.tritium_message * len(checked))()
        for index, message in enumerate(checked):
            role, content = _c.utf8("role", message["role"]), _c.utf8("content", message["content"])
            native[index] = _c.tritium_message(role, content, len(content))
        return library.tritium_tokenize_chat, template.template_name, native, len(native)
    text = as_json(
        dict(
            messages=checked,
            tools=as_tools(tools),
            tool_choice=tool_choice,
            chat_template_kwargs=kwargs,
        )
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
