"""Time stock scikit-learn, scikit-learn-intelex (the peer) and this package side by side."""

from __future__ import annotations

import argparse
import importlib
import itertools
import signal
import sys
from types import ModuleType

from benchmarks.runner.jobs import PAGES, Job
from benchmarks.runner.processes import EngineError

SUITES = {
    "scripts": "whole scripts, from Python's start to its exit",
    "steps": "single fits and predictions (the default)",
    "sweep": "each estimator over sizes, kinds of data, layouts and threads",
    "growth": "time and memory at ten times the rows",
    "gpu": "a GPU beside stock and our host kernels",
    "gpu-limits": "the sizes at which a GPU starts to beat the host",
    "dask": "fits from files larger than the workers' memory, beside dask-ml",
    "startup": "what this package adds to Python's start and to imports",
    "overhead": "what the patch adds to a call that it declines",
    "lightgbm": "histogram boosting beside LightGBM",
}


def parse(arguments: list[str]) -> tuple[ModuleType, argparse.Namespace]:
    """Only the chosen suite is imported."""
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["steps", *arguments]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(dest="suite", metavar="SUITE", required=True)
    parsers = {name: commands.add_parser(name, help=summary) for name, summary in SUITES.items()}
    if arguments[0] not in SUITES:
        parser.parse_args(arguments)  # prints the help or the error, and exits
    suite = importlib.import_module(f"benchmarks.suites.{arguments[0].replace('-', '_')}")
    own = parsers[arguments[0]]
    own.description, own.formatter_class = suite.__doc__, argparse.RawDescriptionHelpFormatter
    suite.add_options(own)
    options = parser.parse_args(arguments)
    if options.publish and len(options.threads) * len(options.device) > 1:
        own.error("a page holds one number of threads and one device")
    if options.publish == PAGES and options.k:
        own.error("with -k, give --publish another folder than the manual's")
    return suite, options


def main(arguments: list[str]) -> int:
    suite, options = parse(arguments)
    # Some suites set the numbers of threads side by side in one job.
    threads = options.threads[:1] if getattr(suite, "COMPARES_THREADS", False) else options.threads
    jobs = [Job(options, *point) for point in itertools.product(threads, options.device)]
    shortfalls: list[str] = []
    for job in jobs:
        label = f"threads={job.threads} device={job.device or 'cpu'}" if len(jobs) > 1 else ""
        if label:
            print(f"\n## {label}\n", flush=True)
        shortfalls += (f"{label}: {line}" if label else line for line in suite.run(job))
    if shortfalls:
        print("\nFalls short:", *shortfalls, sep="\n- ")
    return int(options.check and bool(shortfalls))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the workers are closed
    try:
        sys.exit(main(sys.argv[1:]))
    except EngineError as error:
        sys.exit(str(error))
