"""The releases that are supported, and what to install for each pair."""

import tomllib
from typing import NamedTuple

from tests.subprocesses import ROOT

PYTHONS = ("3.11", "3.12", "3.13")
# Each of these has a file of fingerprints.
VERSIONS = ("1.6.0", "1.6.1", "1.7.0", "1.7.1", "1.7.2", "1.8.0", "1.9.0", "1.9.1", "1.10.0")
RELEASES = tuple(dict.fromkeys(version.rpartition(".")[0] for version in VERSIONS))
_NEEDS_PYTHON = {"1.10": "3.12"}
_YANKED = {"scipy==1.11": "scipy==1.11.1"}


def floors():
    """Each dependency that pyproject.toml gives a lower bound, pinned to it."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = [each.replace(">=", "==") for each in project["dependencies"] if ">=" in each]
    return [_YANKED.get(pin, pin) for pin in pins]


class Pair(NamedTuple):
    python: str
    release: str  # of scikit-learn, or "oldest" for every dependency at its floor

    def __str__(self):
        return f"{self.python}:{self.release}"

    def requirements(self):
        return floors() if self.release == "oldest" else [f"scikit-learn=={self.release}.*"]


def first_python(release):
    return _NEEDS_PYTHON.get(".".join(release.split(".")[:2]), PYTHONS[0])


OLDEST = Pair(PYTHONS[0], "oldest")
GROUPS = {
    "each": [Pair(first_python(version), version) for version in VERSIONS],
    "oldest": [OLDEST],
    # Every Python and every release, once at least.
    "diagonal": [
        OLDEST,
        *(Pair(PYTHONS[min(place, len(PYTHONS) - 1)], each) for place, each in enumerate(RELEASES) if place),
    ],
    "all": [
        OLDEST,
        *(
            Pair(python, release)
            for python in PYTHONS
            for release in RELEASES
            if python >= first_python(release)
        ),
    ],
}


def pairs(word):
    """The pairs of a group, or the one that a word such as ``3.12:1.7`` names."""
    if word in GROUPS:
        return GROUPS[word]
    python, release = word.split(":")
    return [Pair(python, release)]
