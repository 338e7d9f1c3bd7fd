"""What a model answers."""

from typing import Any, NamedTuple

from ._schema import SchemaClass, parse


class ToolCall(NamedTuple):
    """A function that the model wants to have called."""

    id: str
    """For the `tool_call_id` of its result. No other call in the reply has the same."""

    name: str

    arguments: str
    """JSON text that fits the function's schema, unless the reply was cut short."""


class _Answer(str):
    reasoning: str
    """What a chat's model wrote between <think> and </think>, which is not part of the text."""

    tool_calls: list[ToolCall]
    """They come after the text, and are not part of it."""

    unenforced: list[str]
    """With `lenient_schema`, or tools that are not `strict`, the keywords that it may break."""

    finish_reason: str
    """One of "stop", "length" and "tool_calls"."""

    _schema: SchemaClass | None = None

    @property
    def parsed(self) -> Any:
        """The text as JSON: an instance, if the schema was a class. ValueError if it is neither."""
        return parse(str(self), self._schema)

    @property
    def message(self) -> dict[str, Any]:
        """The reply as a chat's next message, with its reasoning and calls."""
        calls = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in self.tool_calls
        ]
        parts = {"reasoning_content": self.reasoning, "tool_calls": calls}
        return {"role": "assistant", "content": str(self)} | {k: v for k, v in parts.items() if v}


class Reply(_Answer):
    """The text of a reply, with its tokens, counts and scores."""

    still_thinking: bool
    """The reply ended inside its reasoning, so the text is empty."""

    tokens: list[int]
    """With the stop token, if one ended it."""

    logprobs: list[float] | None
    """One for each token, when asked for."""

    top_logprobs: list[dict[int, float]] | None
    """For each token, the likeliest ones with their log-probabilities, when asked for."""

    prompt_tokens: int

    cached_tokens: int
    """Of the prompt's tokens, those that were in the KV cache from an earlier call."""

    seed: int
    """Gives this reply again, on any machine."""


class BatchReply(_Answer):
    """The text of a batch's result. Its attributes are those of the first choice."""

    custom_id: Any

    body: dict[str, Any]
    """The whole response, as the server would send it: all choices, scores, vectors and usage."""
