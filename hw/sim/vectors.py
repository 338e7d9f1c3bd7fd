"""The golden vectors that golden.c prints, as a bench needs them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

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


def load() -> dict[str, Vector]:
    vectors = {}
    for line in Path(os.environ["GOLDEN_VECTORS"]).read_text().splitlines():
        fields = json.loads(line)
        for key in ("weights", "activations"):
            fields[key] = bytes.fromhex(fields[key])
        vectors[fields["name"]] = Vector(**fields)
    return vectors
