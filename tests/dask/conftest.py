import dask.array as da
import dask.dataframe as dd
import pytest

from benchmarks.dask.cluster import on_loopback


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


@pytest.fixture(autouse=True)
def no_gathering(monkeypatch):
    """Whatever turns a collection into a NumPy array fails the test. Tests use `compute` for that."""

    def gathered(*args, **kwargs):
        pytest.fail("a collection was gathered")

    for kind in (da.Array, dd.DataFrame, dd.Series):
        monkeypatch.setattr(kind, "__array__", gathered)
