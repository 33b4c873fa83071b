import os

import dask
import dask.array as da
import dask.dataframe as dd
import pytest

from benchmarks.dask.cluster import on_loopback
from sklearnex_uxl.data.dask import memory

# Each start of a worker sets these in this process too, where later tests' subprocesses would find them.
_BEFORE = {name: os.environ.get(name) for name in dask.config.get("distributed.nanny.pre-spawn-environ")}


@pytest.fixture(scope="package")
def shared_client():
    with on_loopback(2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """Two worker processes, which are the test's scheduler."""
    shared_client.wait_for_workers(2, timeout=120)
    with shared_client.as_current():
        yield shared_client
    for name, value in _BEFORE.items():
        os.environ.pop(name, None) if value is None else os.environ.update({name: value})


@pytest.fixture(autouse=True)
def no_gathering(monkeypatch):
    """Whatever turns a collection into a NumPy array fails the test. Tests use `compute` for that."""

    def gathered(*args, **kwargs):
        pytest.fail("a collection was gathered")

    for kind in (da.Array, dd.DataFrame, dd.Series):
        monkeypatch.setattr(kind, "__array__", gathered)


@pytest.fixture(autouse=True)
def no_spare_memory(monkeypatch):
    """The tests' small collections stand for large ones."""
    monkeypatch.setattr(memory, "spare", lambda: 0)
