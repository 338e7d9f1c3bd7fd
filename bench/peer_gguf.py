"""Rewrites one of our GGUF files into the form in which a peer is timed. No weight changes.

These are not options of `tritium convert`, because a peer computes a relabelled model with the
wrong activation: such a file is good for timing only.
"""

import argparse
import mmap
import struct
from pathlib import Path

ALIGNMENT = 32
STRING, ARRAY = 8, 9
VALUE_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
EMBEDDING, HEAD = b"token_embd.weight", b"output.weight"
ARCHITECTURE = b"general.architecture"


def spell(text: bytes) -> bytes:
    return struct.pack("<Q", len(text)) + text


class Header:
    """Each key's value, and each tensor's shape and type, as the bytes that the file has."""

    def __init__(self, file: mmap.mmap) -> None:
        self.file = file
        magic, _, tensors, keys = struct.unpack("<4sIQQ", file.read(24))
        if magic != b"GGUF":
            raise SystemExit("the source is not a GGUF file")
        self.values = {self.text(): self.value() for _ in range(keys)}
        table = [(self.text(), self.description(), self.number(8)) for _ in range(tensors)]
        self.descriptions = {name: description for name, description, _ in table}
        self.offsets = {name: offset for name, _, offset in table}
        self.data_start = file.tell() + -file.tell() % ALIGNMENT

    def number(self, size: int) -> int:
        return int.from_bytes(self.file.read(size), "little")

    def text(self) -> bytes:
        return self.file.read(self.number(8))

    def value(self) -> bytes:
        start, kind, count = self.file.tell(), self.number(4), 1
        if kind == ARRAY:
            kind, count = self.number(4), self.number(8)
        for _ in range(count):
            self.file.read(self.number(8) if kind == STRING else VALUE_BYTES[kind])
        return self.file[start : self.file.tell()]

    def description(self) -> bytes:
        dimensions = self.number(4)
        return struct.pack("<I", dimensions) + self.file.read(8 * dimensions + 4)

    def relabel(self, architecture: bytes) -> None:
        old = self.values[ARCHITECTURE][12:] + b"."  # after the value's type and length
        self.values = {key.replace(old, architecture + b"."): v for key, v in self.values.items()}
        self.values[ARCHITECTURE] = struct.pack("<I", STRING) + spell(architecture)

    def encode(self) -> bytes:
        parts = [struct.pack("<4sIQQ", b"GGUF", 3, len(self.offsets), len(self.values))]
        parts += [spell(key) + value for key, value in self.values.items()]
        for name, offset in self.offsets.items():
            parts += [spell(name), self.descriptions[name], struct.pack("<Q", offset)]
        header = b"".join(parts)
        return header + bytes(-len(header) % ALIGNMENT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--architecture", help="the name to give it, such as bitnet")
    parser.add_argument(
        "--separate-head",
        action="store_true",
        help="add a copy of a tied embedding as output.weight, which a peer can repack",
    )
    arguments = parser.parse_args()

    with arguments.source.open("rb") as source:
        file = mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ)
    header = Header(file)
    data = memoryview(file)[header.data_start :]
    head = data[:0]
    if arguments.architecture:
        header.relabel(arguments.architecture.encode())
    if arguments.separate_head and HEAD not in header.offsets:
        start = header.offsets[EMBEDDING]
        head = data[start : min((o for o in header.offsets.values() if o > start), default=None)]
        header.descriptions[HEAD] = header.descriptions[EMBEDDING]
        header.offsets[HEAD] = len(data)
    with arguments.output.open("xb") as output:
        output.writelines([header.encode(), data, head])


if __name__ == "__main__":
    main()
