"""What a model answers."""


class Reply(str):
    """The text of a reply, with how it came about."""

    reasoning: str
    """What a chat's model wrote between <think> and </think>, which is not part of the text."""

    still_thinking: bool
    """The reply ended inside its reasoning, so the text is empty."""

    unenforced: list[str]
    """With `lenient_schema`, the keywords of the schema that the reply may break."""

    tokens: list[int]
    """With the stop token, if one ended it."""

    logprobs: list[float] | None
    """One for each token, when asked for."""

    top_logprobs: list[dict[int, float]] | None
    """For each token, the likeliest ones with their log-probabilities, when asked for."""

    finish_reason: str
    """Either "stop" or "length"."""

    prompt_tokens: int

    cached_tokens: int
    """Of the prompt's tokens, those that an earlier call had already read."""

    seed: int
    """Gives this reply again, on any machine."""
