"""The option `prompt_cache`."""

import pytest
from support.program import DATA

DOCUMENT = "All the world's a stage. " * 10
OPTIONS = dict(max_tokens=4, seed=1, top_logprobs=5)


def test_a_new_model_does_not_read_the_prompt_again(tritium, tmp_path):
    def chat(**options):
        with tritium.Model(DATA / "versions/version-2-grouped.trit", threads=1) as model:
            return model.chat(DOCUMENT, **OPTIONS, **options)

    cache = tmp_path / "prompt.cache"
    assert chat(prompt_cache=cache, prompt_cache_read_only=True).cached_tokens == 0
    assert not cache.exists()
    first, again = chat(prompt_cache=cache), chat(prompt_cache=str(cache))
    assert (first.cached_tokens, again.cached_tokens) == (0, first.prompt_tokens - 1)
    assert again.top_logprobs == first.top_logprobs == chat().top_logprobs


def test_a_stream_that_is_left_has_saved_its_prompt(model, tmp_path):
    next(model.stream(DOCUMENT, prompt_cache=tmp_path / "cache"))
    (reply,) = model.batch([{"prompt": DOCUMENT}], prompt_cache=tmp_path / "cache")
    usage = reply.body["usage"]
    assert usage["prompt_tokens_details"]["cached_tokens"] == usage["prompt_tokens"] - 1


def test_a_stale_file_is_a_warning_and_any_other_an_error(tritium, model, tmp_path):
    cache = tmp_path / "prompt.cache"
    cache.write_bytes((DATA / "prompt_cache/version-1.cache").read_bytes())
    with pytest.warns(UserWarning, match="another model"):
        model.generate(DOCUMENT, prompt_cache=cache, **OPTIONS)
    assert cache.read_bytes() != (DATA / "prompt_cache/version-1.cache").read_bytes()
    cache.write_text("notes")
    with pytest.raises(tritium.ArgumentError, match="not a prompt cache"):
        model.generate(DOCUMENT, prompt_cache=cache, **OPTIONS)
    assert cache.read_text() == "notes"
