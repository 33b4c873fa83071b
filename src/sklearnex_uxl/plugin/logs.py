"""Prints the log of intercepted calls."""

from __future__ import annotations

import functools
import logging
import os
import warnings

from sklearnex_uxl.dispatch.loading import logger

VARIABLE = "SKLEARNEX_VERBOSE"  # scikit-learn-intelex's


@functools.cache
def _handler() -> logging.Handler:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("sklearnex-uxl: %(message)s"))
    return handler


def show(level: int) -> None:
    logger.addHandler(_handler())
    logger.setLevel(level)
    logger.propagate = False  # the program's own logging would print each line again


@functools.cache
def follow_variable() -> None:
    """Once, so that a level which the program sets later holds."""
    levels = logging.getLevelNamesMapping()
    if (name := os.environ.get(VARIABLE, "").upper()) in levels:
        show(levels[name])
    elif name:
        warnings.warn(f"{VARIABLE} must be a level such as INFO or DEBUG, not {name!r}", stacklevel=3)
