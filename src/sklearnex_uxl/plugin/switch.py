"""The environment's saved auto-loading setting.

It lives in the installed ``sklearnex_uxl.pth``, so reading it costs Python's start nothing, and
uninstalling removes it.
"""

from __future__ import annotations

import os
import re
import shutil
import site
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from sklearnex_uxl._autoload import DISTRIBUTION, VARIABLE
from sklearnex_uxl.patching import catalogue

# "0", "1", or names between commas.
_SAVED = re.compile(r'(?<=; saved = ")[\w,]+')


def _read() -> tuple[Path, str, set[str]]:
    """The file, its text, and the names that it turns on. Raises `OSError` if Python would not run it."""
    try:
        path = Path(str(metadata.distribution(DISTRIBUTION).locate_file("sklearnex_uxl.pth")))
    except metadata.PackageNotFoundError:
        raise FileNotFoundError(f"{DISTRIBUTION} is not installed") from None
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    if path.parent.resolve() not in [Path(folder).resolve() for folder in folders]:
        raise FileNotFoundError(f"Python does not read {path.parent} as it starts. Install to site-packages")
    text = path.read_text("utf-8") if path.exists() else ""
    if not (found := _SAVED.search(text)):
        raise FileNotFoundError(f"{path} is missing or damaged. Reinstall {DISTRIBUTION}")
    return path, text, {name for name in catalogue.NAMES if {"1", name} & set(found[0].split(","))}


def _write(path: Path, text: str) -> None:
    # A new file: no starting Python sees half of it, and an installer's cache may share the old one.
    # It is not made in a temporary folder, from which Windows would give it rights for its owner alone.
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        draft.write_text(text, "utf-8", newline="")
        shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def turn(names: Iterable[str], on: bool) -> None:
    """Add `names` to those that every program in the environment accelerates, or take them away."""
    path, text, before = _read()
    after = before.union(names) if on else before.difference(names)
    if after == before:
        return
    value = "1" if after.issuperset(catalogue.NAMES) else ",".join(sorted(after)) or "0"
    try:
        _write(path, _SAVED.sub(value, text))
    except OSError as error:
        raise type(error)(
            f"cannot turn auto-loading {'on' if on else 'off'}: {path.parent} is read-only or full "
            f"({error.strerror}). Set the variable {VARIABLE}={int(on)} instead, which needs no file."
        ) from None


def status() -> str:
    try:
        names = _read()[2]
    except OSError as error:
        return f"Auto-loading is unavailable: {error}."
    some = f"on for {', '.join(sorted(names))}" if names else "off"
    saved = "on" if names.issuperset(catalogue.NAMES) else some
    value = os.environ.get(VARIABLE)
    if value and (here := "on" if value == "1" else "off") != saved:
        return f"Auto-loading is {here}, because {VARIABLE}={value}. The saved setting is {saved}."
    return f"Auto-loading is {saved}."
