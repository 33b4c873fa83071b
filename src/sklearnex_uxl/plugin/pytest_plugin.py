"""``pytest -p sklearnex_uxl``: patch for the length of a test run."""

from __future__ import annotations

from typing import Any

import sklearnex_uxl
from sklearnex_uxl.patching import catalogue, state
from sklearnex_uxl.plugin.patch import patch_sklearn, unpatch_sklearn

# The package hands this to pytest, which then registers the hooks below.
pytest_plugins = [__name__]


def pytest_configure(config: Any) -> None:
    import pytest

    added = set(catalogue.NAMES) - state.patched()
    try:
        patch_sklearn(verbose=False)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    config.add_cleanup(lambda: unpatch_sklearn(added))


def pytest_report_header() -> str:
    return f"sklearnex-uxl {sklearnex_uxl.__version__} is accelerating scikit-learn"
