"""Runs a script as stock scikit-learn and then accelerated, and compares the output and the time.

Usage: python examples/compare.py SCRIPT [ARGUMENT ...]
"""

import os
import subprocess
import sys
import time


def run(title: str, arguments: list[str]) -> tuple[list[str], float]:
    """The lines that Python printed, and the seconds from its start to its exit."""
    print(f"== {title}: python {' '.join(arguments)}", flush=True)
    # Auto-loading, if it is on, would accelerate the stock run too.
    environment = {**os.environ, "SKLEARNEX_UXL": "0", "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
    lines = []
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, encoding="utf-8", env=environment
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(f"The script failed, with exit status {process.returncode}.")
    print(f"{seconds:.1f} s from start to exit\n")
    return lines, seconds


def main(script: list[str]) -> None:
    if not script:
        raise SystemExit(__doc__)
    stock_lines, stock_seconds = run("Stock", script)
    our_lines, our_seconds = run("Accelerated", ["-m", "sklearnex_uxl", *script])
    if our_lines != stock_lines:
        raise SystemExit("The two runs printed different results.")
    print(f"The same results, {stock_seconds / our_seconds:.1f} times as fast.")
    python = os.path.relpath(sys.executable)
    print(f"To see where the time goes: {python} -m sklearnex_uxl --profile {' '.join(script)}")


if __name__ == "__main__":
    main(sys.argv[1:])
