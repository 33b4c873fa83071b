"""Saves and removes this machine's table, and says what a new one changes."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

from sklearnex_uxl.backends.timings import STOCK, Cell, Timings
from sklearnex_uxl.dispatch import tuned


def _choices(cell: Cell, table: Timings) -> dict[str, str]:
    """Where a call goes: by default, and with each device as the target."""
    host = "stock" if cell.favours_stock() and table is not tuned.built_in() else cell.backend()
    on_devices = {
        name: name if cell.favours(name) else host for name in table.devices if name in cell.seconds
    }
    return {"": host, **on_devices}


def changes(before: Timings, after: Timings) -> Iterator[str]:
    for cell in after.cells:
        known = before.near_size(cell.methods[0], cell.work, cell.dtype, cell.rows, cell.columns)
        old = _choices(known, before) if known else {}
        times = ", ".join(
            f"{'stock' if name == STOCK else name} {1e3 * time:.3g} ms" for name, time in cell.seconds.items()
        )
        for target, engine in _choices(cell, after).items():
            usual = "blas" if "blas" in cell.seconds else "native"
            if engine != (was := old.get(target, None if target else usual)) and (was or engine == target):
                call = f"{cell.methods[0]} ({cell.work}), {cell.rows:,} x {cell.columns} {cell.dtype}"
                call += f", with --device {target}" if target else ""
                yield f"{call}: {was or 'not timed'} -> {engine} ({times})"


def run() -> None:
    """The old table stays whole until the new one is."""
    from sklearnex_uxl.plugin.tune.measure import measure

    file, before = tuned.path(), tuned.saved()
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        table, draft = measure(), Path(folder, file.name)
        draft.write_text(table.text(), "utf-8")
        draft.replace(file)
    lines = list(changes(before if isinstance(before, Timings) else tuned.built_in(), table))
    print(*lines, f"{len(lines) or 'None'} of {len(table.cells)} choices changed. Saved {file}", sep="\n")
    tuned.forget()


def reset() -> None:
    existed = (file := tuned.path()).exists()
    file.unlink(missing_ok=True)
    print(f"Removed {file}." if existed else "There was no saved table.", "The built-in one is in use.")
    tuned.forget()


def status() -> str:
    if isinstance(found := tuned.saved(), Timings):
        return f"Tuning table: {tuned.path()}, timed here with {found.key['threads']} threads"
    return f"Tuning table: built-in. {found or 'python -m sklearnex_uxl --tune times this machine'}."
