"""tritium.h, as ctypes sees it. ctypes releases the GIL during every call."""

import ctypes as c
import operator
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._errors import BY_STATUS, ArgumentError, Error
from ._files import NATIVE

library = c.CDLL(str(NATIVE / f"libtritium.{'dylib' if sys.platform == 'darwin' else 'so'}"))

ADD_BOS, SPECIAL = 1, 2
BAD_FILE, IO_ERROR = 2, 4
FINISH_REASONS = {1: "stop", 2: "length", 4: "tool_calls"}

StrPath = str | os.PathLike[str]
Progress = c.CFUNCTYPE(c.c_bool, c.c_void_p, c.c_char_p, c.c_uint64, c.c_uint64)
Notice = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)


def _fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Sized(c.Structure):
    """A struct that begins with its own size."""

    def __init__(self, **values: object) -> None:
        super().__init__(size=c.sizeof(self), **values)


class tritium_error(c.Structure):
    _fields_ = [("status", c.c_int), ("message", c.c_char * 1020)]


class tritium_message(c.Structure):
    _fields_ = [*_fields(c.c_char_p, "role content"), ("content_length", c.c_size_t)]


class tritium_chat_options(Sized):
    _fields_ = [
        ("size", c.c_size_t),
        *_fields(c.c_char_p, "template_name template_source"),
        *_fields(c.c_bool, "strict offer_tools openai_messages"),
    ]


class tritium_model_options(Sized):
    _fields_ = [
        ("size", c.c_size_t),
        ("tokenizer_path", c.c_char_p),
        ("threads", c.c_uint32),
        ("checked_folder", c.c_char_p),
        *_fields(c.c_bool, "check_all catch_sigbus"),
    ]


class tritium_model_info(Sized):
    _fields_ = [
        ("size", c.c_size_t),
        ("family", c.c_char_p),
        *_fields(c.c_uint32, "vocab_size context_length layers hidden_size"),
        *_fields(c.c_uint64, "file_bytes embedding_size"),
        ("reasons", c.c_bool),
    ]


class tritium_convert_options(Sized):
    _fields_ = [
        ("size", c.c_size_t),
        *_fields(c.c_char_p, "format ternary_type"),
        ("no_screen", c.c_bool),
        ("threads", c.c_uint32),
        ("progress", Progress),
        ("notice", Notice),
        ("context", c.c_void_p),
        ("checked_folder", c.c_char_p),
        ("catch_sigbus", c.c_bool),
    ]


class tritium_engine_options(Sized):
    _fields_ = [
        ("size", c.c_size_t),
        *_fields(c.c_uint32, "threads context_length batch"),
        *_fields(c.c_char_p, "kernel backend numerics kv head"),
        ("cache_bytes", c.c_uint64),
        *_fields(c.c_void_p, "draft_model threads_from"),
        ("device", c.c_size_t),
    ]


class tritium_engine_statistics(Sized):
    _fields_ = [("size", c.c_size_t), *_fields(c.c_uint64, "cycles starved_cycles starts")]


class tritium_embedding_input(c.Structure):
    _fields_ = [("text", c.c_char_p), ("tokens", c.POINTER(c.c_int32)), ("length", c.c_size_t)]


class tritium_embedding_options(Sized):
    _fields_ = [
        ("size", c.c_size_t),
        ("dimensions", c.c_uint32),
        ("truncate", c.c_bool),
        ("token_counts", c.c_void_p),
        ("progress", Progress),
        ("context", c.c_void_p),
    ]


class tritium_token_value(c.Structure):
    _fields_ = [("token", c.c_int32), ("value", c.c_float)]


class tritium_generation_options(Sized):
    _fields_ = [
        ("size", c.c_size_t),
        ("max_tokens", c.c_uint32),
        ("logit_bias", c.POINTER(tritium_token_value)),
        ("logit_bias_count", c.c_size_t),
        ("repeat_penalty", c.c_float),
        ("repeat_window", c.c_uint32),
        *_fields(c.c_float, "frequency_penalty presence_penalty temperature"),
        ("top_k", c.c_uint32),
        *_fields(c.c_float, "top_p min_p"),
        ("seed", c.c_uint64),
        ("stop", c.POINTER(c.c_char_p)),
        ("stop_count", c.c_size_t),
        ("ignore_eos", c.c_bool),
        ("json_schema", c.c_char_p),
        ("draft", c.c_uint32),
        *_fields(c.c_bool, "logprobs prompt_logprobs"),
        *_fields(c.c_uint32, "top_logprobs reserved presence_window"),
        ("split_reasoning", c.c_bool),
        ("think_budget", c.c_uint32),
        ("lenient_schema", c.c_bool),
        ("chat", c.POINTER(tritium_chat_options)),
        ("tools", c.c_char_p),
    ]


class tritium_piece(c.Structure):
    _fields_ = [
        ("token", c.c_int32),
        ("in_prompt", c.c_bool),
        ("text", c.c_void_p),
        ("text_length", c.c_size_t),
        ("logprob", c.c_float),
        ("top", c.POINTER(tritium_token_value)),
        ("top_count", c.c_size_t),
        ("in_reasoning", c.c_bool),
        *_fields(c.c_char_p, "call_name arguments"),
        ("arguments_length", c.c_size_t),
    ]


class tritium_generation_report(Sized):
    _fields_ = [
        ("size", c.c_size_t),
        ("finish", c.c_int),
        ("error", c.POINTER(tritium_error)),
        *_fields(c.c_uint64, "prompt_tokens cached_tokens reply_tokens"),
        *_fields(c.c_uint64, "drafted accepted head_rows_exact reasoning_tokens"),
        ("still_thinking", c.c_bool),
        ("unenforced", c.c_char_p),
    ]


def _declare(name: str, result: type | None, arguments: str) -> None:
    """Each letter is an argument: a pointer, a size_t, an unsigned or a bool."""
    kinds = {"p": c.c_void_p, "z": c.c_size_t, "u": c.c_uint, "b": c.c_bool}
    function = getattr(library, f"tritium_{name}")
    function.restype = result
    function.argtypes = [kinds[letter] for letter in arguments]


_declare("version", c.c_char_p, "")
_declare("free", None, "p")
_declare("tokenize", c.c_int, "ppzuppp")
_declare("detokenize", c.c_int, "ppzuppp")
_declare("decode_text", c.c_int, "pzppp")
_declare("tokenize_chat", c.c_int, "pppzppp")
_declare("tokenize_chat_json", c.c_int, "ppzpppp")
_declare("model_open", c.c_int, "pppp")
_declare("model_close", None, "p")
_declare("model_describe", None, "pp")
_declare("model_tokenizer", c.c_void_p, "p")
_declare("convert", c.c_int, "pppp")
_declare("engine_create", c.c_int, "pppp")
_declare("engine_destroy", None, "p")
_declare("engine_describe", None, "pp")
_declare("sequence_create", c.c_int, "ppp")
_declare("sequence_destroy", None, "p")
_declare("sequence_append", c.c_int, "ppzpzp")
_declare("prompt_cache_load", c.c_int, "pppzp")
_declare("prompt_cache_save", c.c_int, "ppzp")
_declare("embed", c.c_int, "ppzppp")
_declare("tokenize_for_embedding", c.c_int, "ppppppp")
_declare("generation_defaults", None, "pp")
_declare("generation_chat_defaults", None, "pbp")
_declare("generation_start", c.c_int, "ppzppp")
_declare("generation_destroy", None, "p")
_declare("step", c.c_int, "pzp")
_declare("generation_read", c.POINTER(tritium_piece), "p")
_declare("generation_describe", None, "pp")


def call(function: Any, *arguments: object, tolerated: int = 0) -> str | None:
    """Calls a function whose last argument is the error, and raises that error.

    For the status that is `tolerated`, returns the message instead.
    """
    error = tritium_error()
    status = function(*arguments, c.byref(error))
    if not status:
        return None
    message: str = error.message.decode(errors="replace")
    if status != tolerated:
        raise BY_STATUS.get(status, Error)(message)
    return message


@contextmanager
def errors_about(subject: object) -> Iterator[None]:
    """Puts `subject` before the message of any error from the library."""
    try:
        yield
    except Error as error:
        raise type(error)(f"{subject}: {error}") from None


def read_text(file: StrPath) -> bytes:
    """A text file as UTF-8, decoded by the library, so that the command reads it the same way."""
    data, text, length = Path(file).read_bytes(), c.c_void_p(), c.c_size_t()
    try:
        with errors_about(os.fspath(file)):
            call(library.tritium_decode_text, data, len(data), c.byref(text), c.byref(length))
        return c.string_at(text, length.value)
    finally:
        library.tritium_free(text)


def unsigned(name: str, value: int, bits: int = 32) -> int:
    """Checks the range, since ctypes would wrap a number that does not fit."""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    if not 0 <= operator.index(value) < 1 << bits:
        raise ArgumentError(f"{name} must be from 0 to {(1 << bits) - 1}, not {value}")
    return operator.index(value)


def utf8(name: str, text: str | bytes) -> bytes:
    if isinstance(text, bytes):
        return text
    if not isinstance(text, str):
        raise TypeError(f"{name} must be str or bytes, not {type(text).__name__}")
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise ArgumentError(f"{name} holds a lone surrogate at index {error.start}") from None


def mapping(name: str, value: Mapping[Any, Any]) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict, not {type(value).__name__}")
    return value


def string(name: str, text: str | bytes | None) -> bytes | None:
    """Encodes a C string. A NUL is refused, since C would stop there."""
    encoded = None if text is None else utf8(name, text)
    if encoded and b"\0" in encoded:
        raise ArgumentError(f"{name} holds a NUL character")
    return encoded


def path(name: str, value: StrPath | None) -> bytes | None:
    return string(name, None if value is None else os.fsencode(value))


def token_array(tokens: Iterable[int]) -> "c.Array[c.c_int32]":
    if isinstance(tokens, bytes | bytearray | memoryview):  # its bytes would pass for ids
        raise TypeError(f"token ids must be a list of int, not {type(tokens).__name__}")
    checked = [unsigned("a token id", token, 31) for token in tokens]
    return (c.c_int32 * len(checked))(*checked)
