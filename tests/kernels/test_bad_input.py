"""Whatever it is given, every native kernel raises a clear error or gives a right answer."""

import numpy as np
import pytest
from sklearn.neighbors import KDTree

from sklearnex_uxl.backends.native import _cpu
from sklearnex_uxl.backends.native.library import kernels
from tests.contract import ContractTests
from tests.kernels.contracts import CONTRACTS
from tests.kernels.contracts.trees import Growth
from tests.kernels.contracts.tsne import Descent

pytestmark = pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
every_kernel = pytest.mark.parametrize("contract", CONTRACTS, ids=lambda contract: contract.name)


def public(holder):
    return {name for name, value in vars(holder).items() if callable(value) and not name.startswith("_")}


def test_no_kernel_is_left_out():
    assert public(kernels()) == {name for contract in CONTRACTS for name in contract.covers}
    classes = [value for value in vars(kernels()).values() if isinstance(value, type)]
    assert set().union(*map(public, classes)) == {
        *("abandon", "grow", "write", "take", "depth", "advance"),
        *("start", "leaf_rows", "add_leaves", "matrix", "nearest"),
    }
    assert public(_cpu) == {"widths"} and _cpu.widths()[-1] == "baseline"


@every_kernel
class TestEveryKernel(ContractTests):
    pass


@every_kernel
def test_an_unaligned_array_is_refused(contract):
    """Most processors would read it and give the right answer, so the contracts cannot tell."""
    arguments = contract.sample(9, 4, np.float64, 0)
    for name, description, spoil in contract.spoilers(arguments):
        if description == "unaligned" and not spoil().flags.aligned:
            with pytest.raises(ValueError, match="not aligned"):
                contract.run({**arguments, name: spoil()})


def test_a_grower_writes_only_a_tree_that_it_finished():
    values = list(Growth().sample(40, 3, np.float32, 0).values())
    table, (Y, weights, classes, *settings) = kernels().TreeTable(*values[:6]), values[6:]
    grower = kernels().TreeGrower(table)

    def assert_has_no_tree(count, width):
        with pytest.raises(ValueError, match="no tree has been grown"):
            grower.write(np.empty(count * 64, np.uint8), np.empty((count, width)))

    assert_has_no_tree(0, 0)
    count = grower.grow(Y, weights, classes, *settings)
    with pytest.raises(ValueError, match="a regression has no classes"):
        grower.grow(Y, weights, 9999, settings[0], 2, *settings[2:])
    assert_has_no_tree(count, 9999 * Y.shape[1])
    table.abandon()
    with pytest.raises(RuntimeError, match="abandoned"):
        for _ in range(10_000):  # a grower looks up after a fixed amount of work
            grower.grow(Y, weights, classes, *settings)
    assert_has_no_tree(count, classes * Y.shape[1])


@pytest.mark.parametrize("steps", [0, -1])
def test_a_descent_needs_a_step(steps):
    descent = Descent(2)
    with pytest.raises(ValueError, match="there must be a step"):
        descent.run({**descent.sample(9, 2, np.float64, 0), "steps": steps})


@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_a_query_that_is_nowhere_opens_no_box_beyond_the_tree(value):
    X = np.random.default_rng(0).random((35, 2))
    _, order, _, bounds = KDTree(X, 3).get_arrays()
    rows = np.empty((35, 3), np.int64)
    outputs = np.empty((35, 3)), rows, np.empty(35, bool)
    kernels().tree_nearest(X, order.astype(np.int64), bounds, np.inf, np.full_like(X, value), *outputs, 1)
    assert ((rows >= 0) & (rows < len(X))).all()


def test_rows_without_columns_open_no_box_beyond_the_tree():
    """Every box is then at a distance of zero, and so would be the padding after the last."""
    X, rows = np.empty((40, 0)), np.empty((40, 3), np.int64)
    outputs = np.empty((40, 3)), rows, np.empty(40, bool)
    for nodes in 1, 3, 7, 63:
        kernels().tree_nearest(X, np.arange(40), np.empty((2, nodes, 0)), 2.0, X, *outputs, 1)
        assert ((rows >= 0) & (rows < len(X))).all() and not outputs[0].any()
