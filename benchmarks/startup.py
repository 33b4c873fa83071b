"""What this package adds to Python's start and to imports. Fails where a budget is exceeded.

Run it on an installed wheel: an editable install loads a finder of its own, and may lack bytecode.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time

# In milliseconds.
START_BUDGET = 2.0
IMPORT_BUDGET = 30.0


def _milliseconds(code: str, autoload: str) -> float:
    environment = {**os.environ, "SKLEARNEX_UXL": autoload}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.perf_counter()
    subprocess.run([sys.executable, "-P", "-c", code], env=environment, check=True)
    return (time.perf_counter() - started) * 1000


def _added(code: str, autoload: str, baseline: str, rounds: int) -> float:
    """The difference between the best times of two processes. They take turns, so noise falls on both."""
    _milliseconds(code, autoload)
    turns = [(_milliseconds(code, autoload), _milliseconds(baseline, "0")) for _ in range(rounds)]
    return min(ours for ours, _ in turns) - min(plain for _, plain in turns)


def _when_off(rounds: int) -> float:
    """The .pth file cannot be taken out of a start, so this times Python reading it once more."""
    code = """
import site, sysconfig, time
folder, started = sysconfig.get_path("platlib"), time.perf_counter()
site.addpackage(folder, "sklearnex_uxl.pth", set())
print((time.perf_counter() - started) * 1000)
"""
    environment = {**os.environ, "SKLEARNEX_UXL": "0"}
    command = [sys.executable, "-P", "-c", code]
    return min(float(subprocess.check_output(command, env=environment)) for _ in range(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    rounds = parser.parse_args().rounds
    few, heavy = max(1, rounds // 20), "import sklearn.cluster"
    off = 2 * _when_off(few)  # in a virtual environment Python may read it twice
    patch = "import sklearnex_uxl; sklearnex_uxl.patch_sklearn(verbose=False)"
    rows = [
        ("Python's start, auto-loading off", off, START_BUDGET),
        ("Python's start, auto-loading on", off + _added("", "1", "", rounds), START_BUDGET),
        ("`import sklearnex_uxl`", _added("import sklearnex_uxl", "0", "", rounds), IMPORT_BUDGET),
        ("That, and `patch_sklearn()`", _added(patch, "0", "", few), None),
        (f"`{heavy}`, auto-loading on", _added(heavy, "1", heavy, few), None),
    ]
    print("| Step | Added, ms | Budget, ms |\n| --- | ---: | ---: |")
    for label, added, budget in rows:
        print(f"| {label} | {added:.1f} | {f'{budget:g}' if budget else ''} |")
    if over := [label for label, added, budget in rows if budget and added >= budget]:
        sys.exit(f"Over budget: {'; '.join(over)}")


if __name__ == "__main__":
    main()
