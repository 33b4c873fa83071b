"""``python -m sklearnex_uxl.glob``: auto-loading, with scikit-learn-intelex's command line."""

import argparse

from sklearnex_uxl.patching import catalogue
from sklearnex_uxl.plugin import switch


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m sklearnex_uxl.glob", description="Accelerate every program in this environment."
    )
    parser.add_argument("action", choices=("patch_sklearn", "unpatch_sklearn"))
    parser.add_argument("-a", "--algorithm", action="extend", nargs="+", help="only these names")
    parser.add_argument("-nv", "--no-verbose", action="store_true", help="do not print the new setting")
    options = parser.parse_args()
    try:
        names, on = catalogue.resolve(options.algorithm), options.action == "patch_sklearn"
        switch.turn(names, on)
        if on:  # the last command alone counts
            switch.turn(set(catalogue.NAMES).difference(names), False)
    except (ValueError, OSError) as error:
        parser.exit(1, f"sklearnex-uxl: {error}\n")
    if not options.no_verbose:
        print(switch.status())


if __name__ == "__main__":
    main()
