"""The golden vectors that golden.c prints, as a bench needs them."""

import json
import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BEAT_COLS = 64


@dataclass(frozen=True)
class Vector:
    name: str
    cols: int
    weights: bytes
    activations: bytes
    sums: list[int]

    @property
    def rows(self) -> int:
        return len(self.sums)

    @property
    def row_beats(self) -> int:
        return -(-self.cols // BEAT_COLS)

    @property
    def beats(self) -> list[tuple[int, int]]:
        return list(struct.iter_unpack("<QQ", self.weights))

    def group_sums(self, activations: bytes, group_beats: int) -> list[int]:
        """Row by row, for any activations. With the vector's own they add up to the oracle's."""
        codes = memoryview(activations.ljust(self.row_beats * BEAT_COLS, b"\0")).cast("b")
        beat_sums = []
        for index, (pos, neg) in enumerate(self.beats):
            first = index % self.row_beats * BEAT_COLS
            trits = ((pos >> bit & 1) - (neg >> bit & 1) for bit in range(BEAT_COLS))
            beat_sums.append(sum(trit * codes[first + bit] for bit, trit in enumerate(trits)))
        starts = range(0, len(beat_sums), group_beats)
        return [sum(beat_sums[start : start + group_beats]) for start in starts]


def make(build: Path, folder: Path) -> Path:
    """Writes the vectors to a file in the folder, with the programs of a test build."""
    source, model = ROOT / "tests/data/tiny/packed", folder / "tiny.trit"
    subprocess.run([build / "tritium", "convert", source, "-o", model], check=True)
    path = folder / "vectors.jsonl"
    path.write_bytes(subprocess.check_output([build / "golden_vectors", model]))
    return path


def load(path: Path | None = None) -> dict[str, Vector]:
    vectors = {}
    for line in (path or Path(os.environ["GOLDEN_VECTORS"])).read_text().splitlines():
        fields = json.loads(line)
        for key in ("weights", "activations"):
            fields[key] = bytes.fromhex(fields[key])
        vectors[fields["name"]] = Vector(**fields)
    return vectors
