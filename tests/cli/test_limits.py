"""Past a stated limit, or on a size that a file only claims, the refusal is quick and cheap."""

import json
import struct

import pytest
from support.checkpoints import SHAPES, copy_model
from support.limits import cap
from support.program import refusal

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
