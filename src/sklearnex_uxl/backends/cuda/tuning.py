"""The measures that this backend's table adds."""

from __future__ import annotations

from sklearnex_uxl.backends.tuning import Table

TABLE = Table(__file__)
