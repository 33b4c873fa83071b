"""The guide's lists of what is accelerated, and what is not, follow the catalogue."""

import importlib
import re

import sklearn.experimental.enable_iterative_imputer  # noqa: F401

from sklearnex_uxl.patching.catalogue import FAMILY_OF
from tests.subprocesses import ROOT

PAGE = ROOT / "docs" / "guide" / "accelerated.md"


def listed(heading):
    """Each package and name in the section's table. Remarks in parentheses do not count."""
    section = PAGE.read_text(encoding="utf-8").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|$", section, re.MULTILINE)
    assert rows
    return {
        (f"sklearn.{module}", name)
        for module, cell in rows
        for name in re.findall(r"\w+", re.sub(r"\(.*?\)", "", cell))
    }


def test_the_accelerated_names_are_the_catalogues():
    assert listed("Accelerated") == {(family.package, name) for name, family in FAMILY_OF.items()}


def test_the_other_names_are_scikit_learns_and_not_in_the_catalogue():
    for package, name in listed("Not accelerated"):
        assert name not in FAMILY_OF
        assert hasattr(importlib.import_module(package), name), f"{package}.{name}"
