"""The pytest plugin of the upstream run: it marks the expected failures, and counts each backend's calls."""

import functools
import zlib
from pathlib import Path

import pytest
from threadpoolctl import ThreadpoolController

from sklearnex_uxl import get_config
from sklearnex_uxl.dispatch.profile import Recording, recording
from sklearnex_uxl.dispatch.registry import STOCK
from tests.upstream import expected
from tests.upstream.aside import is_aside
from tests.upstream.ledger import Ledger

# scikit-learn gives each worker one thread. One test in this many gets two, and so do our kernels in it.
THREADED_EVERY = 8

LEDGER = pytest.StashKey[Ledger]()
COMPLAINTS = pytest.StashKey[list]()


def pytest_configure(config):
    config.stash[LEDGER], config.stash[COMPLAINTS] = Ledger(), []


def pytest_addoption(parser):
    parser.addoption("--everything", action="store_true", help="run the tests that are beside the point too")


@functools.cache
def _lacks_a_sycl_device():
    """`make test-sycl` leaves dpnp installed, and without a device stock's tests of it raise."""
    try:
        import dpctl
    except ImportError:
        return False
    return not dpctl.get_num_devices()


def pytest_collection_modifyitems(config, items):
    if not config.getoption("everything"):
        config.hook.pytest_deselected(items=[item for item in items if is_aside(item.nodeid)])
        items[:] = [item for item in items if not is_aside(item.nodeid)]
    backend = get_config()["backend"]
    for item in items:
        if "dpnp" in item.name and _lacks_a_sycl_device():
            item.add_marker(pytest.mark.skip("dpnp has no device"))
        if backend != STOCK and (reason := expected.FAILURES.get(item.nodeid)):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=backend == "auto"))
        if reason := expected.BY_ROUNDING.get(item.nodeid):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=False))
        if backend == "onedal" and (reason := expected.ON_ONEDAL.get(item.nodeid.partition("[")[0])):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=False))


@functools.cache
def _openmp():
    return ThreadpoolController().select(user_api="openmp")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    threads = 1 if zlib.crc32(item.nodeid.encode()) % THREADED_EVERY else 2
    with _openmp().limit(limits=threads), recording(Recording()) as report:
        try:
            return (yield)
        finally:
            item.config.stash[LEDGER].add(report)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    node.config.stash[LEDGER].calls.update(getattr(node, "workeroutput", {}).get("calls", {}))


def _complaints(config):
    ledger, backend = config.stash[LEDGER], get_config()["backend"]
    if config.option.keyword or config.option.collectonly or backend == STOCK:
        return []
    if backend != "auto":  # no one backend has to serve every family
        return [] if ledger.taken_by(backend) else [f"the {backend} backend took no call"]
    whole = {f"sklearn.{path.name}" for path in map(Path, config.args) if path.is_dir()}
    return [f"{family} never left stock" for family in ledger.idle(whole)]


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["calls"] = dict(config.stash[LEDGER].calls)
        return
    config.stash[COMPLAINTS] = _complaints(config)
    if config.stash[COMPLAINTS] and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("calls that each backend took")
    for line in config.stash[LEDGER].lines():
        terminalreporter.line(line)
    for complaint in config.stash[COMPLAINTS]:
        terminalreporter.line(f"FAILED: {complaint}", red=True)
