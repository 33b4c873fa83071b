"""Auto-loading: ``sklearnex_uxl.pth`` arms it as Python starts, and ``import sklearn`` sets it off."""

# Every program in the environment pays for these imports, and would for those of a subpackage.
import os
import sys

from sklearnex_uxl._import_hook import ImportHook

DISTRIBUTION = "sklearnex-uxl"
GROUP = "sklearnex_uxl.autoload"
VARIABLE = "SKLEARNEX_UXL"
# Beside the variable, where a parent process has patched only some names.
NAMES_VARIABLE = "_SKLEARNEX_UXL_NAMES"

was_armed = False
# What is still to be patched: "1" for everything, or names between commas.
_pending: list[str] = []


def _give_up(reason: str) -> None:
    os.environ[VARIABLE] = "0"  # or each worker would warn again
    if sys.stderr is not None:
        # Not a Python warning, which `-W error` would turn into a failure of the program.
        print(f"sklearnex-uxl was not loaded, so scikit-learn runs as stock: {reason}", file=sys.stderr)


def arm(saved: str) -> None:
    """Wait for scikit-learn. `saved` is the environment's own setting, which the variable overrides."""
    global was_armed
    value = os.environ.get(VARIABLE)
    if value and value != "1":
        _give_up(f"{VARIABLE} must be 1 or 0, not {value!r}.")
    else:
        was_armed = True
        _pending.append(os.environ.get(NAMES_VARIABLE, "1") if value else saved)
        _hook.wait_for(["sklearn"])
        if "sklearn" in sys.modules:
            load()


def disarm() -> list[str]:
    """Stop waiting. Returns what was pending, to one caller only."""
    _hook.wait_for([])
    try:
        return [_pending.pop()]
    except IndexError:
        return []


def load() -> None:
    """If armed, patch through the entry point. Nothing that goes wrong here reaches the program.

    The patch functions call this too, so a program can see or undo it before it imports scikit-learn.
    """
    for names in disarm():
        try:
            from importlib import metadata

            entry = metadata.distribution(DISTRIBUTION).entry_points.select(group=GROUP)["sklearn"]
            entry.load()(None if names == "1" else names.split(","), verbose=False)
        except Exception as error:
            _give_up(f"{type(error).__name__}: {error}")


_hook = ImportHook(load)
