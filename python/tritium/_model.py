"""A model with its engine."""

from __future__ import annotations

import ctypes as c
import os
import warnings
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from . import _batch, _c, _embedding, _options
from ._c import library
from ._chat import (
    Messages,
    ToolChoice,
    as_json,
    choose_template,
    encoding_call,
    with_thinking,
)
from ._convert import checked_folder, resolve
from ._errors import ContextFullError, Error, UnsupportedError
from ._handles import Handles
from ._options import Options
from ._reply import BatchReply, Reply, ToolCall
from ._schema import Tools, as_class, as_tools

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack

Prompt = str | bytes | Sequence[int]
"""Text, which gets the tokenizer's BOS; or token ids, taken as they are."""


def _exhaust(stream: Generator[str, None, Reply]) -> Reply:
    while True:
        try:
            next(stream)
        except StopIteration as end:
            reply: Reply = end.value
            return reply


def _add_to_calls(piece: _c.tritium_piece, calls: list[ToolCall]) -> ToolCall:
    if piece.call_name:
        calls.append(ToolCall(f"call_{len(calls)}", piece.call_name.decode(), ""))
    calls[-1] = calls[-1]._replace(arguments=calls[-1].arguments + piece.arguments.decode())
    return calls[-1]


class Model:
    """A .trit file, a Hugging Face folder, a GGUF file or a hub name, ready to run.

    Anything but a .trit file is converted once, into the cache that the `tritium` command uses.
    The other arguments are the command's engine flags. Threads may share a model, and take turns.
    """

    def __init__(
        self,
        model: _c.StrPath,
        *,
        threads: int = 0,
        context_length: int = 0,
        batch: int = 0,
        kernel: str | None = None,
        backend: str | None = None,
        device: int = 0,
        numerics: str | None = None,
        kv: str | None = None,
        head: str | None = None,
        cache_bytes: int = 0,
        draft_model: _c.StrPath | None = None,
        tokenizer: _c.StrPath | None = None,
        template: _c.StrPath | None = None,
    ) -> None:
        counts = dict(threads=threads, context_length=context_length, batch=batch, device=device)
        names = dict(kernel=kernel, backend=backend, numerics=numerics, kv=kv, head=head)
        engine = _c.tritium_engine_options(
            **{name: _c.unsigned(name, value) for name, value in counts.items()},
            **{name: _c.string(name, value) for name, value in names.items()},
            cache_bytes=_c.unsigned("cache_bytes", cache_bytes, 64),
        )
        checks = dict(checked_folder=checked_folder(), check_all=True, catch_sigbus=True)
        opening = _c.tritium_model_options(
            tokenizer_path=_c.path("tokenizer", tokenizer), threads=threads, **checks
        )
        self.path = resolve(model)
        self._file = self.path.absolute()
        draft_model = None if draft_model is None else resolve(draft_model)
        self._template = choose_template(template)
        files = dict(draft_model=draft_model, tokenizer=tokenizer)
        if self._template.template_source is not None:
            files["template"], template = template, None
        self._flags = _batch.as_flags(
            {name: value or None for name, value in (counts | {"cache_bytes": cache_bytes}).items()}
            | names
            | {"template": template}
            | {name: os.path.abspath(file) for name, file in files.items() if file is not None}
        )
        self._handles = Handles()
        self._spare: list[c.c_void_p] = []  # the last reply's sequence, kept for its prefix
        weakref.finalize(self, self._handles.close)
        self._model = self._handles.create(
            library.tritium_model_open,
            library.tritium_model_close,
            bytes(self.path),
            c.byref(opening),
        )
        if draft_model is not None:
            engine.draft_model = self._handles.create(
                library.tritium_model_open,
                library.tritium_model_close,
                bytes(draft_model),
                c.byref(_c.tritium_model_options(**checks)),
            )
        self._engine = self._handles.create(
            library.tritium_engine_create,
            library.tritium_engine_destroy,
            self._model,
            c.byref(engine),
        )

        info = _c.tritium_model_info()
        library.tritium_model_describe(self._model, c.byref(info))
        library.tritium_engine_describe(self._engine, c.byref(engine))
        self.family: str = info.family.decode()
        self.vocab_size: int = info.vocab_size
        self.embedding_size: int = info.embedding_size
        self.context_length: int = engine.context_length
        self.threads: int = engine.threads
        self.kernel: str = engine.kernel.decode()
        self._batch: int = engine.batch

    def close(self) -> None:
        """Releases the memory and the threads now, rather than when the model is collected."""
        self._handles.close()

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"tritium.Model({str(self.path)!r})"

    # ---- Text ----

    def tokenize(self, text: str | bytes, *, bos: bool = True, special: bool = False) -> list[int]:
        """Special tokens' names are plain text unless `special`."""
        data = _c.utf8("text", text)
        flags = (_c.ADD_BOS if bos else 0) | (_c.SPECIAL if special else 0)
        return self._ask_tokenizer(library.tritium_tokenize, c.c_int32, data, len(data), flags)

    def detokenize(self, tokens: Sequence[int], *, special: bool = False) -> str:
        """Special tokens are left out unless `special`. Bytes that are not UTF-8 become U+FFFD."""
        ids, flags = _c.token_array(tokens), _c.SPECIAL if special else 0
        data = self._ask_tokenizer(library.tritium_detokenize, c.c_uint8, ids, len(ids), flags)
        return bytes(data).decode(errors="replace")

    def tokenize_chat(
        self,
        messages: Messages,
        *,
        tools: Tools | None = None,
        tool_choice: ToolChoice | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        think: bool | str | None = None,
    ) -> list[int]:
        """The prompt that `chat` would use. What the template never reads is refused."""
        kwargs = with_thinking(chat_template_kwargs, think)
        function, *arguments = encoding_call(self._template, messages, tools, tool_choice, kwargs)
        return self._ask_tokenizer(function, c.c_int32, *arguments)

    def _ask_tokenizer(self, function: Any, item: Any, *arguments: object) -> list[int]:
        items, count = c.POINTER(item)(), c.c_size_t()
        with self._handles.in_use():
            tokenizer = library.tritium_model_tokenizer(self._model)
            if not tokenizer:
                raise UnsupportedError(f"{self.path} holds no tokenizer; pass tokenizer=")
            try:
                _c.call(function, tokenizer, *arguments, c.byref(items), c.byref(count))
                return list(items[: count.value])
            finally:
                library.tritium_free(items)

    # ---- Running ----

    def generate(self, prompt: Prompt, **options: Unpack[Options]) -> Reply:
        """Continues a raw prompt."""
        return _exhaust(self.stream(prompt, **options))

    def chat(
        self,
        messages: Messages,
        *,
        tools: Tools | None = None,
        tool_choice: ToolChoice | None = None,
        parallel_tool_calls: bool = True,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        think: bool | str | None = None,
        think_budget: int | None = None,
        **options: Unpack[Options],
    ) -> Reply:
        """The assistant's next message. Only what is new since the last call is prefilled."""
        return _exhaust(
            self.stream_chat(
                messages,
                tools=tools,
                tool_choice=tool_choice,
                parallel_tool_calls=parallel_tool_calls,
                chat_template_kwargs=chat_template_kwargs,
                think=think,
                think_budget=think_budget,
                **options,
            )
        )

    def stream(self, prompt: Prompt, **options: Unpack[Options]) -> Generator[str, None, Reply]:
        """Yields the text of `generate` as it is written."""
        native = _c.tritium_generation_options()
        with self._handles.in_use():
            library.tritium_generation_defaults(self._model, c.byref(native))
        _options.apply(options, native)
        return self._stream(self._prompt_ids(prompt), native, options)

    def stream_chat(
        self,
        messages: Messages,
        *,
        tools: Tools | None = None,
        tool_choice: ToolChoice | None = None,
        parallel_tool_calls: bool = True,
        on_tool_call: Callable[[ToolCall], object] | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        think: bool | str | None = None,
        think_budget: int | None = None,
        **options: Unpack[Options],
    ) -> Generator[str, None, Reply]:
        """Yields the text of `chat` as it is written: the answer, not the reasoning or the calls.

        `on_tool_call` is given a call as it begins, and again whenever its arguments have grown.
        """
        kwargs = with_thinking(chat_template_kwargs, think)
        thinking = kwargs.get("enable_thinking") is not False
        native = _c.tritium_generation_options()
        with self._handles.in_use():
            library.tritium_generation_chat_defaults(self._model, thinking, c.byref(native))
        native.chat = c.pointer(self._template)
        if think_budget is not None:
            native.think_budget = _c.unsigned("think_budget", think_budget)
        _options.apply(options, native)
        tools = as_tools(tools)
        if tools:
            native.tools = as_json(
                dict(tools=tools, tool_choice=tool_choice, parallel_tool_calls=parallel_tool_calls)
            )
        ids = self.tokenize_chat(
            messages, tools=tools, tool_choice=tool_choice, chat_template_kwargs=kwargs
        )
        return self._stream(self._prompt_ids(ids), native, options, on_tool_call)

    def batch(
        self,
        requests: _c.StrPath | Iterable[_batch.Request],
        *,
        output: _c.StrPath | None = None,
        parallel: int | None = None,
        progress: bool = False,
        tools: Tools | None = None,
        tool_choice: ToolChoice | None = None,
        parallel_tool_calls: bool | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        think: bool | str | None = None,
        think_budget: int | None = None,
        **options: Unpack[Options],
    ) -> list[BatchReply | Error]:
        """Answers many requests in shared passes. One that fails has its error in its place.

        `requests` is a list, or the path of a file in OpenAI's batch format. The results are also
        kept in `output`, from which a call that was interrupted goes on. The other keywords are
        those of `chat`, for every request that does not say otherwise.
        """
        with self._handles.in_use():  # which refuses a model that is closed
            flags = self._flags + _batch.as_flags(dict(parallel=parallel, quiet=not progress))
        chat = dict(
            tools=tools,
            tool_choice=tool_choice,
            parallel_tool_calls=parallel_tool_calls,
            chat_template_kwargs=with_thinking(chat_template_kwargs, think) or None,
            think_budget=think_budget,
        )
        return _batch.run(self._file, flags, requests, output, chat, options)

    def logits(self, prompt: Prompt) -> NDArray[np.float32]:
        """The logits after each token of the prompt, in the shape (tokens, vocab_size)."""
        import numpy as np  # here, so that the command starts without it

        ids = np.asarray(self._prompt_ids(prompt), dtype=np.int32)
        logits = np.empty((len(ids), self.vocab_size), dtype=np.float32)
        sequence = self._new_sequence()
        try:
            for start in range(0, len(ids), self._batch):  # Ctrl-C is seen between passes
                part, out = ids[start : start + self._batch], logits[start:]
                arguments = part.ctypes.data, len(part), out.ctypes.data, len(part)
                with self._handles.in_use():
                    _c.call(library.tritium_sequence_append, sequence, *arguments)
        finally:
            self._handles.destroy(sequence)
        return logits

    def embed(
        self,
        texts: str | bytes | Iterable[Prompt],
        *,
        dimensions: int | None = None,
        truncate: bool = False,
    ) -> NDArray[np.float32]:
        """An embedding model's vector for one text, or a row for each of many. Each has length 1.

        `dimensions` keeps the first values. `truncate` cuts the end off a text that is too long.
        """
        import numpy as np

        if isinstance(texts, str | bytes):
            return self.embed([texts], dimensions=dimensions, truncate=truncate).reshape(-1)
        width = _c.unsigned("dimensions", dimensions or 0)
        options = _c.tritium_embedding_options(dimensions=width, truncate=truncate)
        with self._handles.in_use():  # with no inputs, this checks the model and the options
            _c.call(library.tritium_embed, self._engine, None, 0, c.byref(options), None)
        inputs = []
        for index, text in enumerate(texts):
            with self._handles.in_use(), _c.errors_about(f"input {index}"):
                inputs.append(_embedding.tokenize(self._engine, text, options))
        vectors = np.empty((len(inputs), width or self.embedding_size), dtype=np.float32)
        for first, group in _embedding.groups(inputs, self._batch):
            arguments = group, len(group), c.byref(options), vectors[first:].ctypes.data
            with self._handles.in_use():
                _c.call(library.tritium_embed, self._engine, *arguments)
        return vectors

    def _prompt_ids(self, prompt: Prompt) -> c.Array[c.c_int32]:
        ids = _c.token_array(self.tokenize(prompt) if isinstance(prompt, str | bytes) else prompt)
        if len(ids) > self.context_length:
            raise ContextFullError(
                f"the prompt has {len(ids)} tokens, but the context holds {self.context_length}"
            )
        return ids

    def _new_sequence(self) -> c.c_void_p:
        return self._handles.create(
            library.tritium_sequence_create, library.tritium_sequence_destroy, self._engine
        )

    def _use_cache(self, function: Any, *arguments: object, tolerated: int) -> None:
        """A prompt cache only saves time, so a stale or unwritable one is just a warning."""
        with self._handles.in_use():
            trouble = _c.call(function, *arguments, tolerated=tolerated)
        if trouble:
            warnings.warn(trouble, stacklevel=2)

    @contextmanager
    def _generation(
        self, ids: c.Array[c.c_int32], options: _c.tritium_generation_options, cache: bytes | None
    ) -> Iterator[tuple[c.c_void_p, c.c_void_p]]:
        """Gives the sequence and the generation."""
        with self._handles.in_use():
            sequence = self._spare.pop() if self._spare else self._new_sequence()
        generation = c.c_void_p()
        try:
            if cache is not None:
                self._use_cache(
                    library.tritium_prompt_cache_load,
                    sequence,
                    cache,
                    ids,
                    len(ids),
                    tolerated=_c.BAD_FILE,
                )
            functions = library.tritium_generation_start, library.tritium_generation_destroy
            generation = self._handles.create(*functions, sequence, ids, len(ids), c.byref(options))
            yield sequence, generation
        finally:
            self._handles.destroy(generation)
            if self._spare:
                self._handles.destroy(sequence)
            else:
                self._spare.append(sequence)

    def _stream(
        self,
        ids: c.Array[c.c_int32],
        options: _c.tritium_generation_options,
        given: Options,
        on_tool_call: Callable[[ToolCall], object] | None = None,
    ) -> Generator[str, None, Reply]:
        calls: list[ToolCall] = []
        texts: list[str] = []
        thoughts: list[str] = []
        tokens: list[int] = []
        logprobs: list[float] = []
        tops: list[dict[int, float]] = []
        report = _c.tritium_generation_report()
        cache = _c.path("prompt_cache", given.get("prompt_cache"))
        unsaved = cache is not None and not given.get("prompt_cache_read_only")
        with self._generation(ids, options, cache) as (sequence, generation):
            while not report.finish:  # one pass at a time, so that Ctrl-C is seen in a long prompt
                known, grown = len(texts), []
                with self._handles.in_use():
                    _c.call(library.tritium_step, c.byref(generation), 1)
                    while pointer := library.tritium_generation_read(generation):
                        piece = pointer.contents
                        text = c.string_at(piece.text, piece.text_length).decode()
                        (thoughts if piece.in_reasoning else texts).append(text)
                        if piece.call_name or piece.arguments_length:
                            grown.append(_add_to_calls(piece, calls))
                        tokens.append(piece.token)
                        logprobs.append(piece.logprob)
                        tops.append({top.token: top.value for top in piece.top[: piece.top_count]})
                    library.tritium_generation_describe(generation, c.byref(report))
                    unenforced = report.unenforced  # copied while the generation lives
                if unsaved and (tokens or report.finish):  # prefill is complete
                    unsaved = False
                    self._use_cache(
                        library.tritium_prompt_cache_save,
                        sequence,
                        cache,
                        len(ids),
                        tolerated=_c.IO_ERROR,
                    )
                yield from filter(None, texts[known:])
                if on_tool_call:
                    for call in grown:
                        on_tool_call(call)

        reply = Reply("".join(texts))
        reply.reasoning, reply.still_thinking = "".join(thoughts), report.still_thinking
        reply.tool_calls, reply._schema = calls, as_class(given.get("json_schema"))
        reply.unenforced = unenforced.decode().split(", ") if unenforced else []
        reply.tokens, reply.logprobs = tokens, logprobs if options.logprobs else None
        reply.top_logprobs = tops if options.top_logprobs else None
        reply.finish_reason, reply.seed = _c.FINISH_REASONS[report.finish], options.seed
        reply.prompt_tokens, reply.cached_tokens = report.prompt_tokens, report.cached_tokens
        return reply
