"""Past a stated limit, or on a size that a file only claims, the refusal is quick and cheap."""

import json
import resource
import struct

import numpy as np
import pytest
from support import gguf_file as g
from support.checkpoints import SHAPES, copy_model
from support.limits import cap
from support.program import DATA, refusal, run

ODD = SHAPES / "bitnet-odd"


def capped_refusal(source):
    return refusal("convert", source, "-o", source.with_name("out"), "-t", 1, preexec_fn=cap)


def content(data):
    return lambda path: path.write_bytes(data() if callable(data) else data)


def sparse(size):
    def grow(path):
        with path.open("ab") as file:
            file.truncate(size)

    return grow


def changed(change):
    def edit(path):
        root = json.loads(path.read_text())
        change(root)
        path.write_text(json.dumps(root))

    return edit


def setting(**values):
    return changed(lambda root: root.update(values))


def header(text):
    return struct.pack("<Q", len(text)) + text


def index(tensors, files):
    def write(path):
        path.with_name("model.safetensors").unlink()
        path.write_text(json.dumps({"weight_map": {i: str(i % files) for i in range(tensors)}}))

    return write


def brackets():
    return b"[" + b"{}," * 2_500_000 + b"{}]"


def token(name, number):
    return changed(lambda root: root["model"]["vocab"].update({name: number}))


HUGE_TENSOR = b'{"a":{"dtype":"F32","shape":[4294967295,4294967295],"data_offsets":[0,4]}}'
STAGES = {"type": "Sequence", "pretokenizers": [{"type": "Digits"}] * 17}
IN_A_FOLDER = [
    ("config.json", sparse(1 << 36), "the limit is 16777216"),
    ("config.json", content(brackets), "limit of 4194304 JSON values"),
    ("config.json", content(b"[" * 100_000), "maximum parsing depth"),
    ("config.json", setting(num_hidden_layers=1025), "from 1 to 1024"),
    ("config.json", setting(num_hidden_layers=1024), "which is missing"),
    ("config.json", setting(vocab_size=2**22 + 1), "from 1 to 4194304"),
    ("config.json", setting(vocab_size=2**22, hidden_size=2**16, head_dim=2), "the config calls"),
    ("config.json", setting(intermediate_size=2**16 + 1), "from 1 to 65536"),
    ("config.json", setting(max_position_embeddings=2**24 + 1), "from 1 to 16777216"),
    ("config.json", setting(head_dim=514), "from 2 to 512"),
    ("model.safetensors", content(struct.pack("<Q", 10**8 + 1) + b"{}"), "limit is 100000000"),
    ("model.safetensors", content(lambda: header(brackets())), "JSON values"),
    ("model.safetensors", content(header(HUGE_TENSOR) + bytes(4)), "fills its 4 bytes"),
    ("model.safetensors.index.json", index(1025, 1025), "over 1024 files"),
    ("model.safetensors.index.json", index(2**16 + 1, 1), "over 65536 tensors"),
    ("tokenizer.json", sparse(1 << 36), "the limit is 268435456"),
    ("tokenizer.json", token("far", 2**22), "from 0 to 4194303"),
    ("tokenizer.json", token("x" * 1025, 320), "1024"),
    ("tokenizer.json", setting(pre_tokenizer=STAGES), "16"),
]


@pytest.mark.parametrize(("file", "edit", "phrase"), IN_A_FOLDER, ids=[r[2] for r in IN_A_FOLDER])
def test_in_a_folder(tmp_path, file, edit, phrase):
    folder = copy_model(ODD, tmp_path / "model")
    edit(folder / file)
    assert phrase in capped_refusal(folder).replace(str(tmp_path), "")


def trit(config_size, tensors):
    return struct.pack("<4sIIQI2sI", b"TRIT", 2, 0, 0, config_size, b"{}", tensors)


def gguf(tensors, keys, rest=b""):
    return struct.pack("<4sIQQ", b"GGUF", 3, tensors, keys) + rest


def gguf_array(kind, count):
    return gguf(0, 1, struct.pack("<Q1sIIQ", 1, b"k", 9, kind, count))


IN_A_HEADER = [
    (trit(2**32 - 1, 0), "the limit is 16777216"),
    (trit(2, 2**20 + 1), "the limit is 1048576"),
    (trit(2, 2**20), "cut off"),
    (gguf(2**16 + 1, 0), "65536"),
    (gguf(0, 2**12 + 1), "4096"),
    (gguf(0, 1, struct.pack("<Q", 2**63)), "cut off"),
    (gguf_array(8, 2**62), "cut off"),
    (gguf_array(4, 2**62), "cut off"),
]


@pytest.mark.parametrize(("data", "phrase"), IN_A_HEADER, ids=[r[1] for r in IN_A_HEADER])
def test_in_a_header(tmp_path, data, phrase):
    (tmp_path / "model").write_bytes(data + bytes(64))
    assert phrase in capped_refusal(tmp_path / "model").replace(str(tmp_path), "")


# ---- GGUF's ternary types, and the rotation's keys ----

ROTATED = DATA / "bonsai/qwen35/own-head/PTQ1_0.gguf"
EMBEDDING, UP, PRISM = "token_embd.weight", "blk.0.ffn_up.weight", "prism.hadamard."


@pytest.mark.parametrize("kind", [g.Q1_0, g.Q2_0, g.PQ2_0, g.PTQ1_0])
@pytest.mark.parametrize(
    ("name", "shape", "size", "phrase"),
    [
        (EMBEDDING, (2**31, 128), 0, "2^31 or more rows or columns"),
        (EMBEDDING, (2**31 - 1, 2**31 - 128), 0, "is cut off"),
        (UP, (1, 2**16 + 128), 2**15, "is 1x65664, but"),
    ],
)
def test_a_ternary_tensor(tmp_path, kind, name, shape, size, phrase):
    file = g.Gguf.read(ROTATED)
    file.tensors[name] = g.Tensor(kind, shape, bytes(size))
    assert phrase in capped_refusal(file.write(tmp_path / "model"))


MANY = 200_000
IN_THE_KEYS = [
    ({"qwen35.embedding_length": 2**16 + 128}, "from 1 to 65536"),
    ({"qwen35.block_count": 1025}, "is over 1024"),
    ({"qwen35.ssm.time_step_rank": 512, "qwen35.ssm.inner_size": 2**17}, "65536"),
    ({PRISM + "block_size": 2**17}, "from 64 to 65536"),
    ({PRISM + "sign_widths": [2**31 - 1] * MANY}, "adds up to"),
    ({PRISM + "sign_widths": [1] * MANY, PRISM + "sign_values": [1] * MANY}, "lacks the input"),
    ({PRISM + "weight_names": [UP] * MANY}, "each listed once"),
    ({PRISM + "weight_names": ["x" * MANY]}, "is not in the file"),
]


@pytest.mark.parametrize(("keys", "phrase"), IN_THE_KEYS, ids=[r[1] for r in IN_THE_KEYS])
def test_in_the_keys(tmp_path, keys, phrase):
    file = g.Gguf.read(ROTATED)
    file.keys |= keys
    assert phrase in capped_refusal(file.write(tmp_path / "model")).replace(str(tmp_path), "")


# ---- Split GGUF files ----


def with_tensors(count):
    names = np.random.default_rng(0).permutation(count)
    return g.Gguf({}, {f"{'x' * 100}{i}": g.Tensor(g.F32, (0,), b"") for i in names})


@pytest.mark.parametrize(
    ("tensors", "parts", "phrase"),
    [
        (0, 1025, "1025 parts, and the limit is 1024"),
        (2**16 + 1, 1024, "the parts hold over 65536 tensors"),
    ],
)
def test_in_the_parts(tmp_path, tensors, parts, phrase):
    assert phrase in capped_refusal(with_tensors(tensors).split(tmp_path, parts)[0])


def test_the_most_parts_need_few_open_files(tmp_path):
    def cap_files():
        cap()
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    first = g.Gguf.read(ROTATED).split(tmp_path, 1024)[0]
    for source, output in [(first, "split"), (ROTATED, "whole")]:
        run("convert", source, "-o", tmp_path / output, "-t", 1, preexec_fn=cap_files)
    assert (tmp_path / "split").read_bytes() == (tmp_path / "whole").read_bytes()
