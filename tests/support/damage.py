"""Damage to a .trit file that leaves every weight valid, and changes to one that is in use."""

import os
import shutil

from support.checkpoints import trit_records
from support.program import DATA

EMBEDDING = "model.embed_tokens.weight"
MATRIX = "model.layers.0.mlp.up_proj.weight"
CHANGED = "changed while the model was in use"
PAGE = 4096


def patch(model, tensor, change):
    offset = trit_records(model.read_bytes())[tensor]["start"]
    with model.open("r+b") as file:
        file.seek(offset)
        old = file.read(PAGE)
        file.seek(offset)
        file.write(change(old))


def zero_a_page(model):
    patch(model, EMBEDDING, lambda _: bytes(PAGE))


def clear_a_bit(model):
    """Turns one weight into 0."""

    def clear(old):
        at = next(i for i, byte in enumerate(old) if byte)
        return old[:at] + bytes([old[at] & (old[at] - 1)])

    patch(model, MATRIX, clear)


def shrink(model):
    shutil.copyfile(DATA / "versions/version-2.trit", model)  # in place, as `cp` does


def rewrite_keeping_size_and_time(model):
    """As `cp -p` does with a fine-tune that was unpacked from the same archive."""
    before = model.stat()
    zero_a_page(model)
    os.utime(model, ns=(before.st_atime_ns, before.st_mtime_ns))
