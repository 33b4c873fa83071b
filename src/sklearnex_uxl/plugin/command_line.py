"""The options of ``python -m sklearnex_uxl``."""

from __future__ import annotations

import argparse
import atexit
import logging
import os
import sys
import time
from pathlib import Path

from sklearnex_uxl.dispatch import settings
from sklearnex_uxl.patching import catalogue
from sklearnex_uxl.plugin import logs, runner
from sklearnex_uxl.plugin.patch import patch_sklearn

_TAKES_A_VALUE = ("--profile-json", "--profile-html", "--device", "--autoload")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sklearnex_uxl",
        usage="%(prog)s [options] (script.py | -m module | -c code | -) [args ...]",
        description="Run a program as python does, with scikit-learn accelerated.",
        allow_abbrev=False,
    )
    parser.add_argument("--profile", action="store_true", help="print where the time went, at the end")
    parser.add_argument("--profile-json", metavar="FILE", help="write the profile to FILE, as JSON")
    parser.add_argument("--profile-html", metavar="FILE", help="write the profile to FILE, as a web page")
    parser.add_argument(
        "--verify", action="store_true", help="have stock repeat each accelerated call, and compare"
    )
    parser.add_argument(
        "--progress", action="store_true", help="show a bar for a fit that lasts over two seconds"
    )
    parser.add_argument("--verbose", action="store_true", help="log each intercepted call")
    parser.add_argument("--device", help="compute on this device: the target_offload setting")
    parser.add_argument("--info", action="store_true", help="show the CPU, oneDAL, devices and backends")
    parser.add_argument(
        "--autoload",
        choices=("on", "off", "status"),
        help="accelerate every program in this environment, stop doing so, or show the setting",
    )
    parser.add_argument(
        "--tune",
        nargs="?",
        const="run",
        choices=("run", "reset"),
        help="time the backends on this machine, for two minutes, and save the table; reset removes it",
    )
    return parser


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our options, and the program with its own arguments, which we never read."""
    at = 0
    while at < len(words) and words[at].startswith("-") and words[at][:2] not in ("-", "-m", "-c"):
        if words[at] == "--":
            return words[:at], words[at + 1 :]
        takes_choice = words[at] == "--tune" and words[at + 1 : at + 2] in (["run"], ["reset"])
        at += 2 if words[at] in _TAKES_A_VALUE or takes_choice else 1
    return words[:at], words[at:]


def _output(name: str | None) -> Path | None:
    """A bad name fails before the program runs, and the program may change its working folder."""
    if name is None:
        return None
    (path := Path(name).absolute()).open("ab").close()
    return path


def _profile_until_exit(options: argparse.Namespace, program: list[str]) -> None:
    from sklearnex_uxl.profiling.report import Report
    from sklearnex_uxl.profiling.session import begin

    json_path, html_path, process = _output(options.profile_json), _output(options.profile_html), os.getpid()
    # Until now Python has done nothing but compute, so that is about the time since it started.
    begin(report := Report(None, earlier=time.process_time()), everywhere=True)

    @atexit.register
    def show() -> None:
        if os.getpid() != process:
            return
        report._freeze()
        if options.profile:
            print(report, file=sys.__stderr__)
        if json_path:
            json_path.write_text(report.to_json() + "\n", "utf-8")
        if html_path:
            title = " ".join(program[:2]) if program[0] == "-m" else program[0][:100]
            html_path.write_text(report.to_html(f"Profile of {title}"), "utf-8", "xmlcharrefreplace")


def _switch_autoload(choice: str) -> None:
    from sklearnex_uxl.plugin import switch

    try:
        if choice != "status":
            switch.turn(catalogue.NAMES, choice == "on")
    except OSError as error:
        sys.exit(f"sklearnex-uxl: {error}")
    print(switch.status(), flush=True)


def _tune(choice: str) -> None:
    from sklearnex_uxl.plugin.tune import command

    try:
        command.reset() if choice == "reset" else command.run()
    except (OSError, ValueError) as error:
        sys.exit(f"sklearnex-uxl: the tuning table is unchanged: {error}")
    except KeyboardInterrupt:
        print("sklearnex-uxl: interrupted, so the tuning table is unchanged.", file=sys.stderr)
        sys.exit(130)


def main() -> None:
    parser = _parser()
    ours, program = _split(sys.argv[1:])
    options = parser.parse_args(ours)
    if options.autoload:
        _switch_autoload(options.autoload)
    if options.tune:
        _tune(options.tune)
    if options.info:
        from sklearnex_uxl.plugin.info import describe_installation

        print(describe_installation(), flush=True)
    if not program and (options.autoload or options.info or options.tune):
        return
    if not program or program in (["-m"], ["-c"]):
        parser.error(f"{program[0]} needs an argument" if program else "name a script, -m module or -c code")
    if options.device is not None:
        os.environ[settings.VARIABLES["target_offload"]] = options.device
    for switch in filter(vars(options).get, ("verify", "progress")):
        os.environ[settings.VARIABLES[switch]] = "1"
    if options.verify:
        from sklearnex_uxl.dispatch.verification import ledger

        ledger.show_at_exit()
    logs.follow_variable()
    if options.verbose:
        logs.show(logging.INFO)
    try:
        if options.device is not None:
            settings.check("target_offload", options.device, "--device")
        patch_sklearn(verbose=options.verbose)
        if options.profile or options.profile_json is not None or options.profile_html is not None:
            _profile_until_exit(options, program)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    runner.run(program)
