"""Model.embed, and the parts of tritium_embed that it does not use."""

import ctypes as c

import numpy as np
import pytest
from support.embedder import IDS, LINES, TEXTS, embed_lines


@pytest.fixture
def small(tritium, embedder):
    with tritium.Model(embedder, threads=1, batch=4) as model:
        yield model


def test_vectors_are_the_commands(small, embedder):
    vectors = small.embed(iter(LINES * 3))
    assert (vectors.dtype, small.embedding_size) == (np.float32, 64)
    assert np.array_equal(vectors, embed_lines(embedder, LINES * 3))
    assert np.array_equal(small.embed(LINES[1]), vectors[1])
    assert small.embed([]).shape == (0, 64)
    assert small.embed(LINES, dimensions=3).shape == (len(LINES), 3)


def test_ids_get_the_end_token_once(small):
    vectors = small.embed(TEXTS)
    assert np.array_equal(small.embed(IDS), vectors)
    assert np.array_equal(small.embed([ids[:-1] for ids in IDS]), vectors)


def test_a_tight_cache_takes_fewer_texts_at_once(tritium, small, embedder):
    page = 128 * 2 * 2 * 64 * 2  # positions, layers, K and V, values, bytes
    with tritium.Model(embedder, threads=1, cache_bytes=3 * page) as tight:
        assert np.array_equal(tight.embed(LINES[:4] * 5), small.embed(LINES[:4] * 5))


def test_errors_name_the_text(tritium, small):
    with pytest.raises(tritium.ContextFullError, match=r"^input 30: 601 tokens"):
        small.embed(["a row"] * 30 + ["~" * 600])
    assert np.array_equal(small.embed("~" * 600, truncate=True), small.embed("~" * 511))
    with pytest.raises(tritium.ArgumentError, match=r"^input 1: token id 999"):
        small.embed([[1], [999]])
    with pytest.raises(tritium.ArgumentError, match="have only 64"):
        small.embed("a", dimensions=65)
    with pytest.raises(TypeError, match="list of ids"):
        small.embed([1, 2])


def test_every_text_is_checked_before_the_first_pass(tritium, embedder):
    with tritium.Model(embedder, threads=1, batch=4, cache_bytes=1) as no_room:
        with pytest.raises(tritium.OutOfMemoryError):
            no_room.embed("a row")
        with pytest.raises(tritium.ContextFullError, match=r"^input 30"):
            no_room.embed(["a row"] * 30 + ["~" * 600])


def test_each_kind_of_model_refuses_the_others_work(tritium, small, model):
    assert model.embedding_size == 0
    with pytest.raises(tritium.UnsupportedError, match="use an embedding model"):
        model.embed("a")
    with pytest.raises(tritium.UnsupportedError, match="is an embedding model"):
        small.generate("a")


def test_texts_share_passes_and_can_be_cancelled(tritium, small):
    native, seen = tritium._c, []
    inputs = (native.tritium_embedding_input * 3)(*[(b"~~", None, 2)] * 3)
    counts, vectors = (c.c_size_t * 3)(), (c.c_float * (3 * 64))()

    def embed(goes_on):
        def progress(_context, _stage, done, total):
            seen.append((done, total))
            return goes_on

        options = native.tritium_embedding_options(
            token_counts=c.addressof(counts), progress=native.Progress(progress)
        )
        native.call(
            native.library.tritium_embed, small._engine, inputs, 3, c.byref(options), vectors
        )

    embed(True)
    assert (list(counts), seen) == ([3, 3, 3], [(4, 9), (8, 9), (9, 9)])
    with pytest.raises(tritium.Error, match="cancelled"):
        embed(False)
