"""The tables' format, that every name in them means something, and which table speaks for a device."""

import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from sklearn.linear_model import Lasso

import sklearnex_uxl
from sklearnex_uxl import config_context, explain
from sklearnex_uxl.backends.native.tuning import HOST_TABLE
from sklearnex_uxl.backends.tuning import TOO_SMALL, Table
from sklearnex_uxl.dispatch import registry
from sklearnex_uxl.operations.contract import DECLARATIONS, Task
from sklearnex_uxl.patching import families
from sklearnex_uxl.patching.catalogue import FAMILIES

PACKAGE = Path(sklearnex_uxl.__file__).parent
SOURCE = "".join(path.read_text() for path in (PACKAGE / "estimators").rglob("*.py"))
LABELS = {override.label for family in FAMILIES for override in families.load(family).overrides}
TABLES = {
    **{path.parent.name: Table(path) for path in (PACKAGE / "backends").rglob("tuning.toml")},
    **{name: registry.tuning(name, "cuda:0") for name in ("array_api", "cuda")},
    "native": HOST_TABLE,
}
EXAMPLE = """
[all]
"values >= 10" = ""
["A,B.fit,score moments"]
"rows >= 100 if container != pandas" = "few rows"
"columns <= 8 if dtype == float32 and not diagonal" = "wide"
["sparse B.score"]
"nnz >= 5" = "few entries"
[other]
never = "untimed"
"""


def test_the_format(tmp_path):
    (tmp_path / "tuning.toml").write_text(EXAMPLE)
    table, task = Table(tmp_path / "module.py"), Task("lloyd", 100, 9, "float64", "C", method="B.score")
    changes = {
        None: {"dtype": "float32", "traits": {"diagonal": lambda: True}},
        TOO_SMALL: {"rows": 1},
        "few rows": {"rows": 99, "method": "C.fit", "operation": "moments"},
        "wide": {"dtype": "float32"},
        "few entries": {"container": "sparse", "rows": 50},
        "untimed": {"method": "C.fit"},
    }
    assert [table.objection(task._replace(**change)) for change in changes.values()] == list(changes)
    assert table.objection(task._replace(rows=50), named=True) is None
    assert [table.floor("A.fit", container, False) for container in ("numpy", "pandas")] == [
        (100, 10, 0),
        (0, 10, 0),
    ]


@pytest.mark.parametrize("backend", TABLES)
def test_every_name_in_a_limit_is_a_measure_a_field_or_a_trait(backend):
    table = TABLES[backend]
    limits = (limit for own in table.entries.values() for limit in own)
    names = {condition.name for limit in limits for condition in (limit.need, *limit.where)}
    traits = names - table._measures.keys() - set(Task._fields)
    assert {name for name in traits if not re.search(rf'\b{name}=|"{name}":', SOURCE)} == set()


@pytest.mark.parametrize("backend", TABLES)
def test_every_heading_names_something(backend):
    """A heading may cross classes with methods that only some of them have."""
    known = {*DECLARATIONS, "other", *(part for label in LABELS for part in label.split("."))}
    parts = {part for name in TABLES[backend].entries for part in name.removeprefix("sparse ").split(".")}
    assert {part for part in parts - known if f'"{part}"' not in SOURCE} == set()


def test_the_hosts_limits_do_not_hold_a_gpu_back():
    X = np.broadcast_to(0.0, (100_000, 2_000))
    assert "so many columns" in explain(Lasso(), X, X[:, 0]).reason
    with mock.patch.object(registry, "find", return_value="cuda:0"), config_context(target_offload="cuda:0"):
        record, tiny = explain(Lasso(), X, X[:, 0]), explain(Lasso(), X[:50, :5], X[:50, 0])
    assert (record.backend, record.device, tiny.backend) == ("array_api", "cuda:0", "sklearn")
