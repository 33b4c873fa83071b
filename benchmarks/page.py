"""Writes the results page and its chart."""

from __future__ import annotations

import subprocess
from importlib import metadata
from pathlib import Path

from benchmarks import machine
from benchmarks.chart import chart
from benchmarks.results import CORE, HEADER, Row, mean, means_markdown

_DOCS = Path(__file__).parent.parent / "docs"
_PAGE = """\
# Results

`make results` writes this page and its chart. [Speed](speed.md) explains the method and the columns.

![Each core step's speed under stock, scikit-learn-intelex and sklearnex-uxl, beside its limit](results.svg)

{hardware}, and scikit-learn {sklearn}. The peer is scikit-learn-intelex {peer}.
The limits use these peaks: {float32:.0f} GFLOP/s in float32 and {float64:.0f} in float64,
{read:.1f} GB/s read, {written:.1f} GB/s written to new memory, and {steps:.1f} billion cycles a second.
"""


def _table(title: str, rows: list[Row]) -> str:
    ours, peer = mean(rows, "ours"), mean(rows, "peer")
    summary = f"Over these {len(rows)} steps: {ours:.1f} times stock, and {ours / peer:.1f} times the peer."
    taken = ", ".join(row.step for row in rows if "onedal" in row.backend) or "none of them"
    summary += f"\nBy default oneDAL takes {taken}."
    return "\n".join(
        ["", f"## {title}", "", summary, "", HEADER, *map(Row.markdown, rows), means_markdown(rows), ""]
    )


def write(rows: list[Row], peaks: machine.Peaks, peer_python: str) -> None:
    from sklearnex_uxl.backends.native.library import width

    hardware = f"{machine.cores()} cores of {machine.processor()}, with the {width()} kernels"
    asking = "from importlib.metadata import version; print(version('scikit-learn-intelex'))"
    head = _PAGE.format(
        hardware=hardware,
        sklearn=metadata.version("scikit-learn"),
        peer=subprocess.check_output([peer_python, "-c", asking], text=True).strip(),
        **{name: peak / 1e9 for name, peak in peaks._asdict().items()},
    )
    core, others = ([row for row in rows if (row.step in CORE) == wanted] for wanted in (True, False))
    (_DOCS / "results.svg").write_text(chart(core, hardware))
    (_DOCS / "results.md").write_text(head + _table("Core steps", core) + _table("Other steps", others))
