"""The upstream run's own rules, on a few of scikit-learn's tests."""

from types import SimpleNamespace

import execnet
import pytest

from sklearnex_uxl.patching.catalogue import FAMILIES, NAMES
from tests.subprocesses import python
from tests.upstream import aside, expected, plugin
from tests.upstream.__main__ import MODULES, SITE, path_of
from tests.upstream.ledger import Ledger


def test_every_family_has_its_package_run():
    assert {family.package for family in FAMILIES} < set(MODULES)
    assert all(SITE.joinpath(path_of(module)).exists() for module in MODULES)


@pytest.mark.parametrize(("test", "status"), [("test_oas", 0), ("test_graphical_lasso_iris", 1)])
def test_the_run_fails_if_a_family_never_left_stock(test, status):
    done = python(
        "-m",
        "tests.upstream",
        "sklearn.covariance",
        "--",
        "-o",
        f"python_functions={test} test_mcd_issue3367",
        status=status,
    )
    assert " passed" in done.stdout and " failed" not in done.stdout
    assert ("covariance.estimates never left stock" in done.stdout) == bool(status)


def test_the_workers_counts_reach_the_controller():
    worker, controller = (SimpleNamespace(stash={plugin.LEDGER: Ledger()}) for _ in range(2))
    worker.workeroutput = {}
    worker.stash[plugin.LEDGER].calls["svm.methods", "native"] = 3
    plugin.pytest_sessionfinish(SimpleNamespace(config=worker))
    sent = execnet.loads(execnet.dumps(worker.workeroutput))
    for _ in range(2):
        plugin.pytest_testnodedown(SimpleNamespace(config=controller, workeroutput=sent))
    assert controller.stash[plugin.LEDGER].taken_by("native") == 6
    assert controller.stash[plugin.LEDGER].idle({"sklearn.svm", "sklearn.tree"}) == [
        "svm.linear",
        "tree.decision_tree",
    ]


def test_few_failures_are_expected_and_each_has_its_own_reason():
    assert len(set(expected.FAILURES.values())) == len(expected.FAILURES) <= 40


def test_nothing_that_we_patch_is_set_aside():
    cases = [f"sklearn/tests/test_common.py::test_estimators[{name}()-check_fit1d]" for name in NAMES]
    cases.append("sklearn/metrics/tests/test_common.py::test_sample_order_invariance[roc_auc_score]")
    assert not any(map(aside.is_aside, [*cases, *expected.FAILURES]))
    assert aside.is_aside("sklearn/tests/test_common.py::test_estimators[SparsePCA()-check_fit1d]")
