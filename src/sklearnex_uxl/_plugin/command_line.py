"""The options of ``python -m sklearnex_uxl``."""

from __future__ import annotations

import argparse
import atexit
import logging
import os
import sys

from sklearnex_uxl._dispatch import profile, settings
from sklearnex_uxl._plugin import runner
from sklearnex_uxl._plugin.patch import patch_sklearn

_TAKES_A_VALUE = ("--device",)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sklearnex_uxl",
        usage="%(prog)s [options] (script.py | -m module | -c code | -) [args ...]",
        description="Run a program as python does, with scikit-learn accelerated.",
        allow_abbrev=False,
    )
    parser.add_argument("--profile", action="store_true", help="print what ran where, at the end")
    parser.add_argument("--verbose", action="store_true", help="log each intercepted call")
    parser.add_argument("--device", help="compute on this device: the target_offload setting")
    parser.add_argument("--info", action="store_true", help="show the CPU, oneDAL, devices and backends")
    return parser


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our options, and the program with its own arguments, which we never read."""
    at = 0
    while at < len(words) and words[at].startswith("-") and words[at][:2] not in ("-", "-m", "-c"):
        if words[at] == "--":
            return words[:at], words[at + 1 :]
        at += 2 if words[at] in _TAKES_A_VALUE else 1
    return words[:at], words[at:]


def _profile_until_exit() -> None:
    report, process = profile.Report(), os.getpid()
    profile.OPEN[report] = True

    @atexit.register
    def show() -> None:
        if os.getpid() == process:
            print(report, file=sys.__stderr__)


def _log_calls() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("sklearnex-uxl: %(message)s"))
    logger = logging.getLogger("sklearnex_uxl")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # the program's own logging would print each line again


def main() -> None:
    parser = _parser()
    ours, program = _split(sys.argv[1:])
    options = parser.parse_args(ours)
    if options.info:
        from sklearnex_uxl._plugin.info import describe_installation

        print(describe_installation(), flush=True)
        if not program:
            return
    if not program or program in (["-m"], ["-c"]):
        parser.error(f"{program[0]} needs an argument" if program else "name a script, -m module or -c code")
    if options.device is not None:
        os.environ[settings.VARIABLES["target_offload"]] = options.device
    if options.verbose:
        _log_calls()
    try:
        patch_sklearn(verbose=options.verbose)
    except ValueError as error:
        parser.error(str(error))
    if options.profile:
        _profile_until_exit()
    runner.run(program)
