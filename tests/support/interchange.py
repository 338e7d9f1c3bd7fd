"""What the tests of GGUF and W2A8 share."""

import json
import struct

import numpy as np
from support.program import DATA, refusal, run

IDS = " ".join(str(7 * i * i % 311 + 3) for i in range(12))


def convert(source, output, *flags):
    """Returns what the conversion said."""
    return run("convert", source, "-o", output, "-t", 1, *flags).stderr.decode()


def refused(source, scratch, *flags):
    """The message of a conversion that must fail and leave nothing behind."""
    message = refusal("convert", source, "-o", scratch / "refused", "-t", 1, *flags)
    assert not list(scratch.glob("refused*"))
    return message


def logits(model, scratch, *prompt):
    """The bits of the logits, from a fresh conversion."""
    convert(model, scratch / "scored.trit", "--no-screen")
    prompt = prompt or ("--ids", IDS)
    run("logits", scratch / "scored.trit", *prompt, "-t", 1, "-o", scratch / "logits.npy")
    return np.load(scratch / "logits.npy").view(np.uint32)


def model_folder(name):
    return DATA / ("tiny/packed" if name == "tiny" else f"shapes/{name}")


def read_safetensors(path):
    """The metadata, and each tensor's dtype, shape and bytes."""
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:start])
    metadata = header.pop("__metadata__", {})
    body = data[start:]
    return metadata, {
        name: (t["dtype"], t["shape"], body[slice(*t["data_offsets"])])
        for name, t in header.items()
    }


def write_safetensors(path, metadata, tensors):
    header, body = {"__metadata__": metadata}, b""
    for name, (dtype, shape, data) in tensors.items():
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        body += data
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)
    return path


def packed_trits(folder, layer, projection):
    """A projection of a packed Hugging Face checkpoint."""
    _, tensors = read_safetensors(folder / "model.safetensors")
    _, shape, data = tensors[f"model.layers.{layer}.{projection}.weight"]
    codes = np.frombuffer(data, np.uint8).reshape(shape)
    return np.vstack([codes >> shift & 3 for shift in (0, 2, 4, 6)]).astype(np.int8) - 1


def to_neighbour_pairs(rows, heads):
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
