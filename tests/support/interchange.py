"""What the tests of GGUF and W2A8 share."""

import numpy as np
from support.checkpoints import read_safetensors, trit_records, unpack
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


def converted(source, scratch):
    """The bytes of a fresh .trit file."""
    convert(source, scratch / "converted.trit")
    return (scratch / "converted.trit").read_bytes()


def weights(source, scratch):
    """The records of a fresh .trit file's weights, without their places in it."""
    records = trit_records(converted(source, scratch)).items()
    return {n: r | {"start": 0} for n, r in records if not n.startswith(("tritium.", "screen."))}


def model_folder(name):
    return DATA / ("tiny/packed" if name == "tiny" else f"shapes/{name}")


def packed_trits(folder, layer, projection):
    """A projection of a packed Hugging Face checkpoint."""
    tensors = read_safetensors(folder / "model.safetensors")
    return unpack(tensors[f"model.layers.{layer}.{projection}.weight"])


def to_neighbour_pairs(rows, heads):
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
