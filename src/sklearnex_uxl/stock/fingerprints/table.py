"""Reads the fingerprints of the supported release that is nearest to the installed one.

``make fingerprints`` writes a file for each release. It holds

- ``release``: its version.
- ``files``: by file, the digest of its bytes, which spares us parsing a file that has not changed at all.
- ``definitions``: by file and name, the fingerprint of its source.
- ``bindings``: by module and path, what `describe` says of the object that is found there.
- ``methods``: for each method that we stand in for, stock's function, and the places in the last two tables
  of everything that it reaches.
"""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import sklearn

FOLDER = Path(__file__).parent


class Known(NamedTuple):
    """What one method was when we tested against it."""

    function: str
    definitions: list[tuple[str, str]]
    bindings: list[tuple[str, str]]


def _numbers(version: str) -> tuple[int, ...]:
    """A candidate or a development build counts as the release that it leads to."""
    return (*map(int, re.findall(r"\b\d+", version)), 0)[:3]


@functools.cache
def load() -> dict[str, Any]:
    files = {_numbers(path.stem): path for path in FOLDER.glob("*.json")}
    nearest = max((each for each in files if each <= _numbers(sklearn.__version__)), default=min(files))
    return json.loads(files[nearest].read_bytes())


@functools.cache
def _rows(name: str) -> list[tuple[str, str]]:
    return [(f"{head}:{key}", value) for head, group in load()[name].items() for key, value in group.items()]


def _chosen(name: str, runs: str) -> list[tuple[str, str]]:
    """The rows at places such as ``"3-5 9"``."""
    ends = ([int(end) for end in run.split("-")] for run in runs.split())
    return [row for each in ends for row in _rows(name)[each[0] : each[-1] + 1]]


def label_of(subject: Any, method: str) -> str:
    return f"{subject.__name__}.{method}" if isinstance(subject, type) else subject.__name__


def known(method: str) -> Known | None:
    if method not in load()["methods"]:
        return None
    function, definitions, bindings = load()["methods"][method]
    return Known(function, _chosen("definitions", definitions), _chosen("bindings", bindings))
