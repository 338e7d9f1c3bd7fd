"""Our files in the `gguf` and `safetensors` packages, and theirs in our converter."""

import json

import gguf
import numpy as np
import pytest
import safetensors
from support import gguf_file as g
from support.gguf_file import Gguf, Tensor
from support.interchange import convert, logits, model_folder
from support.program import DATA
from support.safetensors_file import read_raw

Type = gguf.GGMLQuantizationType
OFFICIAL_LAYOUT = DATA / "tiny/i2_s.gguf"


def test_the_package_reads_our_tq2_0(tmp_path):
    convert(model_folder("tiny"), tmp_path / "out.gguf", "--type", "tq2_0")
    reader = gguf.GGUFReader(tmp_path / "out.gguf")
    source = Gguf.read(OFFICIAL_LAYOUT)
    assert {tensor.name for tensor in reader.tensors} == set(source.tensors)
    for tensor in reader.tensors:
        ours, theirs = gguf.dequantize(tensor.data, tensor.tensor_type), source.tensors[tensor.name]
        if theirs.type == g.I2_S:
            assert tensor.tensor_type == Type.TQ2_0
            assert (ours == np.multiply(*g.from_i2_s(theirs))).all()
        else:
            assert np.allclose(ours, g.values_of(theirs), rtol=0, atol=2**-25)  # F16's subnormals
    for key in ("tokenizer.ggml.tokens", "tokenizer.ggml.merges", "bitnet-b1.58.block_count"):
        assert reader.fields[key].contents() == source.keys[key]


@pytest.mark.parametrize("kind", [Type.TQ1_0, Type.TQ2_0], ids=lambda kind: kind.name)
def test_we_read_what_the_package_writes(kind, tmp_path):
    source = Gguf.read(OFFICIAL_LAYOUT)
    writer = gguf.GGUFWriter(tmp_path / "in.gguf", source.keys.pop("general.architecture"))
    writer.add_custom_alignment(256)
    for key, value in source.keys.items():
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name, tensor in source.tensors.items():
        if tensor.type == g.I2_S:
            weights = np.multiply(*g.from_i2_s(tensor), dtype=np.float32)
            writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)
        else:
            writer.add_tensor(name, g.values_of(tensor))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    assert (logits(tmp_path / "in.gguf", tmp_path) == logits(OFFICIAL_LAYOUT, tmp_path)).all()


@pytest.mark.parametrize("name", ["F32", "F16", "BF16", "Q8_0", "Q4_K", "Q6_K", "IQ4_NL"])
def test_every_head_type_decodes_as_in_the_package(name, tmp_path):
    weights, size = gguf.GGML_QUANT_SIZES[Type[name]]
    data = np.random.default_rng(1).integers(0, 256, (2048 * 256 // weights, size), np.uint8)
    with np.errstate(all="ignore"):
        data[~np.isfinite(gguf.dequantize(data, Type[name])).all(axis=1)] = 0
    file = Gguf.read(OFFICIAL_LAYOUT)
    file.tensors["output.weight"] = Tensor(Type[name], (2048, 256), data.tobytes())
    convert(file.write(tmp_path / "in.gguf"), tmp_path / "out.gguf")
    ours = g.values_of(Gguf.read(tmp_path / "out.gguf").tensors["output.weight"])
    assert (ours.ravel() == gguf.dequantize(data, Type[name]).ravel()).all()


def test_the_safetensors_package_reads_our_w2a8(tmp_path):
    convert(model_folder("tiny"), tmp_path / "tiles", "--to", "w2a8")
    name = "layers.3.feed_forward.w13.weight"
    with safetensors.safe_open(tmp_path / "tiles", "numpy") as file:
        assert json.loads(file.metadata()["tritium.config"])["hidden_size"] == 256
        tiles = file.get_tensor(name)
    assert (tiles.dtype, tiles.shape) == (np.int8, (1536, 64))
    assert tiles.tobytes() == read_raw(tmp_path / "tiles")[1][name][2]
