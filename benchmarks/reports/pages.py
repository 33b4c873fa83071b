"""Writes a results page, which ends with how it was measured: its command, the hardware and the versions."""

from __future__ import annotations

import platform
import textwrap
from importlib.metadata import version

from benchmarks.runner import machine
from benchmarks.runner.engines import Engine
from benchmarks.runner.jobs import Job
from benchmarks.runner.processes import call_once

_SOURCE = """\
## How this page was made

{conditions}

This command writes the page, so do not edit it by hand.
[Benchmarks](../development/benchmarks.md) explains the method.

```sh
{command}
```
"""


def hardware(job: Job) -> str:
    from sklearnex_uxl.backends.native.library import width

    cores = f"{job.threads} {'core' if job.threads == 1 else 'cores'} of {machine.processor()}"
    return f"{cores}, with the {width()} kernels" + (f" and the device {job.device}" if job.device else "")


def _versions(*packages: str) -> list[str]:
    return [f"{package} {version(package)}" for package in packages]


def write(job: Job, name: str, title: str, flags: list[str], text: str, chart: str = "") -> None:
    """`flags` are the suite's own options that the page depends on."""
    options = job.options
    ours = ", ".join(_versions("sklearnex-uxl", "scikit-learn", "numpy", "scipy"))
    conditions = (
        f"It was measured on {hardware(job)}. The versions were Python {platform.python_version()}, {ours}."
    )
    words = ["python -m benchmarks", options.suite, *flags, *(f"-k {word}" for word in options.k or ())]
    if options.peer:
        theirs = call_once(Engine(options.peer), _versions, "scikit-learn-intelex", "scikit-learn")
        conditions += f" The peer was {' on '.join(theirs)}."
        words.append("--peer .peer/bin/python")
    words += [f"--threads {job.threads}"] * (job.threads < machine.cores())
    words += [f"--device {job.device}"] * bool(job.device)
    words += ["--publish", *["build/results"] * bool(options.k)]  # a selection never overwrites the manual
    source = _SOURCE.format(
        conditions=textwrap.fill(conditions, 110, break_on_hyphens=False),
        command=" \\\n    ".join(textwrap.wrap(" ".join(words), 100, break_on_hyphens=False)),
    )
    options.publish.mkdir(parents=True, exist_ok=True)
    (options.publish / f"{name}.md").write_text(f"# {title}\n\n{text}\n{source}", encoding="utf-8")
    if chart:
        (options.publish / f"{name}.svg").write_text(chart, encoding="utf-8")
