"""Conversions at 2B4T's size: its shape with synthetic weights, and its real vocabulary."""

import filecmp
import gzip
import json
import re
import resource

from support import gguf_file as g
from support.program import DATA, run, run_json, shared

# Private memory. The source is mapped, and the system may drop its pages at any time.
LIMIT = 64 << 20


def convert(source, output, *flags, limit=LIMIT, status=0):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))

    return run("convert", source, "-o", output, "-t", 2, *flags, preexec_fn=cap, status=status)


def test_a_trip_through_each_format_keeps_every_byte_in_little_memory(tmp_path):
    model, first, tiles, last = (tmp_path / name for name in ["m.trit", "1.gguf", "t", "2.gguf"])
    try:
        run("synth", "--shape", "2b4t", "--no-screen", "-o", model)
        starved = convert(model, first, limit=LIMIT // 8, status=1)
        assert re.search(b"out of memory|cannot start", starved.stderr)  # so the limit is felt

        convert(model, first)
        model.unlink()
        convert(first, tiles, "--to", "w2a8")
        convert(tiles, model, "--no-screen")
        tiles.unlink()
        convert(model, last)
        assert filecmp.cmp(first, last, shallow=False)
    finally:
        for path in (model, first, tiles, last):
            path.unlink(missing_ok=True)


def test_llama_3s_vocabulary_is_split_rightly_when_the_file_names_no_pre_tokeniser(tmp_path):
    real = json.loads(gzip.decompress(shared("fixtures/llama3/tokenizer.json.gz").read_bytes()))
    vocab, added = real["model"]["vocab"], [token["content"] for token in real["added_tokens"]]
    merges = [m if isinstance(m, str) else " ".join(m) for m in real["model"]["merges"]]
    file = g.Gguf.read(DATA / "tiny/i2_s.gguf")
    assert "tokenizer.ggml.pre" not in file.keys
    file.keys |= {
        "bitnet-b1.58.vocab_size": 128256,
        "tokenizer.ggml.tokens": sorted(vocab, key=vocab.get) + added,
        "tokenizer.ggml.token_type": [1] * len(vocab) + [3] * len(added),
        "tokenizer.ggml.merges": merges,
        "tokenizer.ggml.bos_token_id": 128000,
        "tokenizer.ggml.eos_token_id": 128001,
    }
    file.tensors["token_embd.weight"] = g.Tensor(g.F16, (128256, 256), bytes(128256 * 512))
    notices = convert(file.write(tmp_path / "in.gguf"), tmp_path / "out", "--no-screen").stderr
    assert b"<|eot_id|> (128009)" in notices
    assert run_json("tokenize", tmp_path / "out", "-p", " 3333")["ids"] == [128000, 220, 8765, 18]
    assert run_json("tokenize", tmp_path / "out", "-p", " Việt")["ids"] == [128000, 101798]
