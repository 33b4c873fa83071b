"""The options of ``python -m sklearnex_uxl``."""

from __future__ import annotations

import argparse
import atexit
import logging
import os
import sys
from pathlib import Path

from sklearnex_uxl._dispatch import catalogue, profile, settings
from sklearnex_uxl._plugin import runner
from sklearnex_uxl._plugin.patch import patch_sklearn

_TAKES_A_VALUE = ("--profile-json", "--device", "--autoload")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sklearnex_uxl",
        usage="%(prog)s [options] (script.py | -m module | -c code | -) [args ...]",
        description="Run a program as python does, with scikit-learn accelerated.",
        allow_abbrev=False,
    )
    parser.add_argument("--profile", action="store_true", help="print what ran where, at the end")
    parser.add_argument("--profile-json", metavar="FILE", help="write what ran where to FILE, as JSON")
    parser.add_argument("--verbose", action="store_true", help="log each intercepted call")
    parser.add_argument("--device", help="compute on this device: the target_offload setting")
    parser.add_argument("--info", action="store_true", help="show the CPU, oneDAL, devices and backends")
    parser.add_argument(
        "--autoload",
        choices=("on", "off", "status"),
        help="accelerate every program in this environment, stop doing so, or show the setting",
    )
    return parser


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our options, and the program with its own arguments, which we never read."""
    at = 0
    while at < len(words) and words[at].startswith("-") and words[at][:2] not in ("-", "-m", "-c"):
        if words[at] == "--":
            return words[:at], words[at + 1 :]
        at += 2 if words[at] in _TAKES_A_VALUE else 1
    return words[:at], words[at:]


def _profile_until_exit(table: bool, json_name: str | None) -> None:
    report, process = profile.Report(), os.getpid()
    # A bad name fails before the program runs, and the program may change its working folder.
    json_path = None if json_name is None else Path(json_name).absolute()
    if json_path:
        json_path.open("a").close()
    profile.OPEN[report] = True

    @atexit.register
    def show() -> None:
        if os.getpid() != process:
            return
        if table:
            print(report, file=sys.__stderr__)
        if json_path:
            json_path.write_text(report.to_json() + "\n")


def _switch_autoload(choice: str) -> None:
    from sklearnex_uxl._plugin import switch

    try:
        if choice != "status":
            switch.turn(catalogue.NAMES, choice == "on")
    except OSError as error:
        sys.exit(f"sklearnex-uxl: {error}")
    print(switch.status(), flush=True)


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
    if options.autoload:
        _switch_autoload(options.autoload)
    if options.info:
        from sklearnex_uxl._plugin.info import describe_installation

        print(describe_installation(), flush=True)
    if not program and (options.autoload or options.info):
        return
    if not program or program in (["-m"], ["-c"]):
        parser.error(f"{program[0]} needs an argument" if program else "name a script, -m module or -c code")
    if options.device is not None:
        os.environ[settings.VARIABLES["target_offload"]] = options.device
    if options.verbose:
        _log_calls()
    try:
        patch_sklearn(verbose=options.verbose)
        if options.profile or options.profile_json is not None:
            _profile_until_exit(options.profile, options.profile_json)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    runner.run(program)
