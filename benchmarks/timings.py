"""Write the built-in timings, with the measurements of ``--tune``."""

from __future__ import annotations

from pathlib import Path

from benchmarks.runner.machine import restart_without_handicaps
from sklearnex_uxl.backends.timings import Timings
from sklearnex_uxl.dispatch import tuned
from sklearnex_uxl.plugin.tune import command, measure

if __name__ == "__main__":
    restart_without_handicaps()
    measure.SECONDS *= 3
    table = measure.measure()
    print(*command.changes(tuned.built_in(), table), sep="\n")
    target = Path(__file__).parent.parent / "src/sklearnex_uxl/backends" / tuned.BUILT_IN.name
    target.write_text(Timings(table.cells, table.key, {}).text())
