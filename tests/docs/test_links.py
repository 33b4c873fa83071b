"""MkDocs checks the links inside docs/. These files are outside it."""

import re

import pytest

from tests.subprocesses import ROOT


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_and_anchors_resolve(name):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(ROOT / name))
    assert links
    for file, anchor in links:
        target = ROOT / (file or name)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
