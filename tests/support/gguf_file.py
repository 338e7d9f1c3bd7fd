"""Reads, edits and writes GGUF files. The `gguf` package cannot: it does not know I2_S."""

import io
import struct
from dataclasses import dataclass

import numpy as np

F32, F16, Q8_0, BF16, TQ1_0, TQ2_0, I2_S = 0, 1, 8, 30, 34, 35, 36
Q1_0, Q2_0, PQ2_0, PTQ1_0 = 41, 42, 142, 143
STRING, ARRAY = 8, 9
FORMATS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
KINDS = {bool: 7, int: 4, np.int32: 5, float: 6, str: STRING, list: ARRAY}


@dataclass
class Tensor:
    type: int
    shape: tuple  # outermost first
    data: bytes  # with any padding, when it was read from a file


def _text(string):
    data = string.encode()
    return struct.pack("<Q", len(data)) + data


def _item(kind, value):
    if kind == ARRAY:
        kind = 5 if type(value[0]) is int else KINDS[type(value[0])]
        return struct.pack("<IQ", kind, len(value)) + b"".join(_item(kind, item) for item in value)
    return _text(value) if kind == STRING else struct.pack("<" + FORMATS[kind], value)


def _value(value):
    return struct.pack("<I", KINDS[type(value)]) + _item(KINDS[type(value)], value)


@dataclass
class Gguf:
    keys: dict
    tensors: dict

    @staticmethod
    def read(path):
        data = path.read_bytes()
        stream = io.BytesIO(data)

        def take(layout):
            return struct.unpack("<" + layout, stream.read(struct.calcsize("<" + layout)))

        def value(kind):
            if kind == ARRAY:
                kind, count = take("IQ")
                return [value(kind) for _ in range(count)]
            return stream.read(*take("Q")).decode() if kind == STRING else take(FORMATS[kind])[0]

        _, _, tensor_count, key_count = take("4sIQQ")
        keys = {value(STRING): value(*take("I")) for _ in range(key_count)}
        table = [
            (value(STRING), take(f"{take('I')[0]}Q")[::-1], *take("IQ"))
            for _ in range(tensor_count)
        ]
        data = data[stream.tell() + -stream.tell() % 32 :]
        ends = [row[3] for row in table[1:]] + [len(data)]
        tensors = {
            name: Tensor(kind, shape, data[start:end])
            for (name, shape, kind, start), end in zip(table, ends, strict=True)
        }
        return Gguf(keys, tensors)

    def write(self, path, alignment=32):
        head = struct.pack("<4sIQQ", b"GGUF", 3, len(self.tensors), len(self.keys))
        head += b"".join(_text(key) + _value(value) for key, value in self.keys.items())
        offset = 0
        for name, t in self.tensors.items():
            layout = f"<I{len(t.shape)}QIQ"
            head += _text(name) + struct.pack(layout, len(t.shape), *t.shape[::-1], t.type, offset)
            offset += len(t.data) + -len(t.data) % alignment
        with path.open("wb") as file:
            for data in [head, *(t.data for t in self.tensors.values())]:
                file.writelines([data, bytes(-len(data) % alignment)])
        return path

    def split(self, folder, count):
        """Writes parts as llama-gguf-split does, and returns their paths."""
        names = np.array_split(list(self.tensors), count)
        paths = []
        for i in range(count):
            keys = {"split.no": i, "split.count": count, "split.tensors.count": len(self.tensors)}
            part = Gguf(keys if i else self.keys | keys, {n: self.tensors[n] for n in names[i]})
            paths.append(part.write(folder / f"model-{i + 1:05}-of-{count:05}.gguf"))
        return paths

    def relabel(self, architecture):
        old = self.keys["general.architecture"] + "."
        self.keys = {key.replace(old, architecture + "."): v for key, v in self.keys.items()}
        self.keys["general.architecture"] = architecture

    def recode(self, encode):
        """Replaces each I2_S tensor by `encode(trits, scale)`."""
        for name, tensor in self.tensors.items():
            if tensor.type == I2_S:
                self.tensors[name] = encode(*from_i2_s(tensor))


def dense(values, dtype=np.float32):
    values = np.asarray(values, dtype)
    return Tensor(F32 if dtype == np.float32 else F16, values.shape, values.tobytes())


def values_of(tensor):
    count = int(np.prod(tensor.shape))
    values = np.frombuffer(tensor.data, {F32: "<f4", F16: "<f2", BF16: "<u2"}[tensor.type], count)
    if tensor.type == BF16:
        values = (values.astype("<u4") << 16).view("<f4")
    return values.astype(np.float32).reshape(tensor.shape)


def from_i2_s(tensor):
    size = tensor.shape[0] * tensor.shape[1] // 4
    codes = np.frombuffer(tensor.data, np.uint8, size).reshape(-1, 1, 32)
    codes = codes >> np.array([[6], [4], [2], [0]], np.uint8) & 3
    scale = struct.unpack_from("<f", tensor.data, size)[0]
    return codes.astype(np.int8).reshape(tensor.shape) - 1, scale


def to_i2_s(trits, scale):
    c = (trits + 1).astype(np.uint8).reshape(-1, 4, 32)
    codes = c[:, 0] << 6 | c[:, 1] << 4 | c[:, 2] << 2 | c[:, 3]
    return Tensor(I2_S, trits.shape, codes.tobytes() + struct.pack("<f28x", scale))


def _with_scales(kind, trits, codes, scale):
    """`scale` is one number, or one for each block."""
    scales = np.broadcast_to(np.asarray(scale, "<f2").reshape(-1, 1), (len(codes), 1)).copy()
    blocks = np.hstack([codes.astype(np.uint8), scales.view(np.uint8)])
    return Tensor(kind, trits.shape, blocks.tobytes())


def to_tq2_0(trits, scale):
    c = (trits + 1).astype(np.uint8).reshape(-1, 2, 4, 32)
    codes = c[:, :, 0] | c[:, :, 1] << 2 | c[:, :, 2] << 4 | c[:, :, 3] << 6
    return _with_scales(TQ2_0, trits, codes.reshape(-1, 64), scale)


def to_tq1_0(trits, scale):
    runs = np.hsplit((trits + 1).astype(int).reshape(-1, 256), [160, 240])
    numbers = [
        np.einsum("bdm,d->bm", run.reshape(len(run), digits, -1), [81, 27, 9, 3, 1][:digits])
        for run, digits in zip(runs, [5, 5, 4], strict=True)
    ]
    return _with_scales(TQ1_0, trits, (np.hstack(numbers) * 256 + 242) // 243, scale)
