"""The Parquet files: float64 columns around a few centres, a target and a label. One file is one chunk."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet

COLUMNS = [f"x{number}" for number in range(32)]
ROWS_PER_FILE = 65_536
CLUSTERS = 8


def write(folder: Path, count: int) -> list[Path]:
    """The first `count` files. Those that are there already are kept."""
    random = np.random.default_rng(0)
    centres, slopes = random.normal(size=(len(COLUMNS), CLUSTERS)), random.normal(size=len(COLUMNS))
    paths = [folder / f"part-{number:05}.parquet" for number in range(count)]
    for number, path in enumerate(paths):
        if path.exists():
            continue
        random = np.random.default_rng(number + 1)
        X = random.standard_normal((len(COLUMNS), ROWS_PER_FILE))
        X += centres[:, random.integers(CLUSTERS, size=ROWS_PER_FILE)]
        target = np.einsum("i,ij->j", slopes, X) + 3 * random.standard_normal(ROWS_PER_FILE)
        columns = {**dict(zip(COLUMNS, X, strict=True)), "target": target, "label": (target > 0).astype(int)}
        pyarrow.parquet.write_table(pyarrow.table(columns), path, compression="none", use_dictionary=False)
    return paths
