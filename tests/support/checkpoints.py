"""Reads and edits model files, sharing no code with the program."""

import json
import shutil
import struct

import numpy as np
from support.program import DATA
from support.safetensors_file import read_raw, write_raw

SHAPES = DATA / "shapes"
ELEMENTS = {"U8": "u1", "I8": "i1", "BF16": "<u2", "F16": "<f2", "F32": "<f4"}


def read_safetensors(path):
    """Arrays by name. BF16, which numpy lacks, is uint16."""
    return {
        name: np.frombuffer(data, ELEMENTS[dtype]).reshape(shape).copy()
        for name, (dtype, shape, data) in read_raw(path)[1].items()
    }


def write_safetensors(path, tensors, metadata=None):
    dtypes = {np.dtype(element): name for name, element in ELEMENTS.items()}
    raw = {name: (dtypes[t.dtype], t.shape, t.tobytes()) for name, t in tensors.items()}
    write_raw(path, metadata, raw)


def widen(values):
    if values.dtype == np.uint16:
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32)


def unpack(packed):
    """The trits of transformers' packing."""
    return np.concatenate([packed >> shift & 3 for shift in (0, 2, 4, 6)]).astype(np.int8) - 1


def copy_model(source, folder, config=None, edit=None):
    """A copy with keys of config.json replaced, and `edit` applied to the dict of its tensors."""
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    if config:
        merged = json.loads((source / "config.json").read_text()) | config
        (folder / "config.json").write_text(json.dumps(merged))
    if edit:
        tensors = read_safetensors(source / "model.safetensors")
        edit(tensors)
        write_safetensors(folder / "model.safetensors", tensors)
    return folder


def beats(trits):
    padded = np.pad(trits, ((0, 0), (0, -trits.shape[1] % 64))).reshape(len(trits), -1, 1, 64)
    planes = np.concatenate([padded > 0, padded < 0], axis=2)
    return np.packbits(planes, axis=3, bitorder="little").tobytes()


def version_1_file(folder):
    """A packed model with multiplying scales, as version 1: F32 embedding, BF16 gains."""
    tensors = read_safetensors(folder / "model.safetensors")
    names = sorted(name for name in tensors if not name.endswith("_scale"))
    records = payload = b""
    for name in names:
        values, scale = tensors[name], 1.0
        if values.dtype == np.uint8:
            values, scale = unpack(values), widen(tensors[f"{name}_scale"])[0]
            dtype, data = 1, beats(values)
        else:
            dtype, data = (
                (0, widen(values).tobytes()) if values.ndim == 2 else (2, values.tobytes())
            )
        payload += bytes(-len(payload) % 64)
        records += struct.pack("<H", len(name)) + name.encode()
        fields = (dtype, values.ndim, *values.shape, scale, 0, len(payload), len(data))
        records += struct.pack(f"<BBxx{values.ndim}IfIQQ", *fields)
        payload += data
    checksum = 0xCBF29CE484222325
    for byte in payload:
        checksum = (checksum ^ byte) * 0x1000000001B3 % 2**64
    config = (folder / "config.json").read_bytes()
    header = b"TRIT" + struct.pack("<IIQI", 1, 0, checksum, len(config)) + config
    header += struct.pack("<I", len(names)) + records
    return header + bytes(-len(header) % 64) + payload


def trit_records(data):
    """The records of a .trit file by name, in their order. `start` counts from the file's."""
    version, _, _, config_size = struct.unpack_from("<IIQI", data, 4)
    at, records = 24 + config_size + 4, {}
    for _ in range(struct.unpack_from("<I", data, at - 4)[0]):
        length = struct.unpack_from("<H", data, at)[0]
        name = data[at + 2 : at + 2 + length].decode()
        at += 2 + length
        layout = f"<BBBx{data[at + 1]}IfIQQ" + "Q" * (version == 2)
        dtype, ndim, scaling, *fields = struct.unpack_from(layout, data, at)
        scale, _, start, size = fields[ndim : ndim + 4]
        records[name] = {"dtype": dtype, "scale": scale, "start": start, "size": size}
        records[name] |= {"shape": tuple(fields[:ndim]), "group": 64 * scaling}
        at += struct.calcsize(layout)
    for record in records.values():
        record["start"] += at + -at % 64
        record["data"] = data[record["start"] :][: record["size"]]
    return records


def trit_config(data):
    return json.loads(data[24 : 24 + struct.unpack_from("<I", data, 20)[0]])


def trit_values(record):
    """The numbers that a weight's record stands for."""
    data, shape = record["data"], record["shape"]
    if record["dtype"] != 1:
        return widen(np.frombuffer(data, {0: "<f4", 2: "<u2", 3: "<f2"}[record["dtype"]])).reshape(
            shape
        )
    rows, columns = shape
    size = rows * -(-columns // 64) * 16
    planes = np.frombuffer(data, np.uint8, size).reshape(rows, -1, 2, 8)
    bits = np.unpackbits(planes, axis=3, bitorder="little").astype(np.float32)
    trits = (bits[:, :, 0] - bits[:, :, 1]).reshape(rows, -1)
    if group := record["group"]:
        scales = np.frombuffer(data[size + -size % 64 :], "<f2").reshape(-(-rows // 16), -1, 16)
        trits *= scales.swapaxes(1, 2).reshape(-1, scales.shape[1])[:rows].repeat(group, axis=1)
    return trits[:, :columns] * np.float32(record["scale"])
