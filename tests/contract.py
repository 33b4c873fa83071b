"""What a kernel owes any caller: a clear error or a right answer, with its input left alone."""

import contextlib
import faulthandler
import inspect
import sys
from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.awkward import changed
from tests.spoiling import fenced, spoilers
from tests.subprocesses import PATIENCE
from tests.system import memory_cap

# References are computed in this, where no product of two doubles overflows.
WIDE = np.longdouble
# Beyond this, the powers that a kernel takes of a value may overflow float32.
_TAME = 1e6

DATA = {
    "ordinary": lambda X: X,
    "constant": np.ones_like,
    "constant column": lambda X: changed(X, 0.25, np.s_[:, :1]),
    "duplicate columns": lambda X: changed(X, X[:, :1], np.s_[:, -2:]),
    "duplicate rows": lambda X: X[np.arange(len(X)) // 3],
    "NaN": lambda X: changed(X, np.nan, np.s_[-1:, -1:]),
    "infinity": lambda X: changed(X, -np.inf, np.s_[:1, -1:]),
    "one huge value": lambda X: changed(X, np.finfo(X.dtype).max / 1e8, np.s_[-1:, :1]),
    "huge": lambda X: X * (np.finfo(X.dtype).max / 1e8),
    "denormal": lambda X: X * (np.finfo(X.dtype).tiny / 100),
}
# Either side of the widths of vectors, panels and blocks.
_ROWS, _COLUMNS = (0, 1, 2, 3, 15, 33, 65, 130, 257), (0, 1, 2, 3, 7, 8, 13, 17, 33, 97)


def blank(shape, dtype=np.float64):
    """An output, holding what no kernel would write."""
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 0xDD, dtype)


def _mapped(function, value):
    if isinstance(value, list):
        return [_mapped(function, each) for each in value]
    return function(value) if isinstance(value, np.ndarray) else value


def _contents(value):
    """Records are taken by field, since a copy does not keep their padding."""
    if isinstance(value, np.ndarray):
        return (
            [value[field].tobytes() for field in value.dtype.names] if value.dtype.names else value.tobytes()
        )
    return list(map(_contents, value)) if isinstance(value, list) else repr(value)


def _widened(array):
    return array.real.astype(WIDE) if array.dtype.kind in "fc" else array


def _largest(value):
    """The largest magnitude, which is NaN if a value is."""
    if isinstance(value, list):
        return np.max([0, *map(_largest, value)])
    return np.abs(value).max(initial=0) if np.asarray(value).dtype.kind == "f" else 0


def is_tame(*values):
    return _largest(list(values)) < _TAME


class Call:
    """A call that returned: its `result`, and its arguments as they were `before` and are `after`."""

    def __init__(self, contract, before, after, result):
        self.before, self.after, self.result = before, after, result
        inputs = [value for name, value in before.items() if name not in contract.writes]
        self.scale, self.is_tame = _largest(inputs), is_tame(inputs)
        kinds = {value.dtype.char for value in after.values() if isinstance(value, np.ndarray)}
        self.tolerance = 2e-4 if "f" in kinds or contract.is_single else 1e-8

    def agree(self, found, expected, tolerance=None):
        """A value may overflow where the input is wild, but NaN and infinity never turn into a number."""
        found, expected = np.asarray(found, WIDE), np.asarray(expected, WIDE)
        assert found.shape == expected.shape
        finite = np.isfinite(found)
        assert np.isfinite(expected[finite]).all()
        assert not (self.is_tame and np.isfinite(expected[~finite]).any())
        scale = max(1, np.abs(expected[finite]).max(initial=0), self.scale)
        assert np.abs(found - expected)[finite].max(initial=0) <= (tolerance or self.tolerance) * scale

    def picks_least(self, chosen, costs):
        """`chosen` names, for each row of `costs`, a column that is its least up to rounding."""
        assert chosen.shape == costs.shape[:1]
        assert ((chosen >= 0) & (chosen < costs.shape[1])).all()
        self.agree(costs[np.arange(len(costs)), chosen], costs.min(axis=1, initial=np.inf))


class Contract:
    """One function. `arguments(X, random)` gives sound ones by name, and `verify(call, ...)` judges a call.

    `verify` names the arguments that it wants, and gets them as the call left them, with floats in `WIDE`.
    """

    name: str
    errors = (TypeError, ValueError, MemoryError)
    writes = ()  # its outputs
    updates = ()  # what it both reads and writes
    unspoiled = ()  # amounts of work, for which a long run is the right answer
    more_shapes = ()  # of data that takes paths of its own
    is_single = False  # it computes in float32, whatever it is given

    def run(self, arguments):
        raise NotImplementedError

    def refuses(self, result):
        """Whether the result is the function's way to say that values are not finite, or too large."""
        return result is False

    def holds_for(self, arguments):
        """Make a call and judge it. Returns whether it gave an answer."""
        before = {name: _mapped(np.copy, value) for name, value in arguments.items()}
        try:
            result = self.run(arguments)
        except self.errors as error:
            assert str(error) or isinstance(error, MemoryError)
            return False
        for name in before.keys() - {*self.writes, *self.updates}:
            assert _contents(arguments[name]) == _contents(before[name]), f"{name} was changed"
        call = Call(self, before, arguments, result)
        if self.refuses(result):
            assert not call.is_tame
            return False
        wanted = list(inspect.signature(self.verify).parameters)[1:]
        self.verify(call, *(_mapped(_widened, arguments[name]) for name in wanted))
        return True

    def sample(self, rows, columns, dtype, seed, kind="ordinary"):
        random = np.random.default_rng(seed)
        return self.arguments(DATA[kind](random.normal(size=(rows, columns)).astype(dtype)), random)

    def spoilers(self, arguments):
        return [
            (name, *spoiler)
            for name, value in arguments.items()
            if name not in self.unspoiled
            for spoiler in spoilers(value, values=name not in self.writes)
        ]

    def holds_if_spoiled(self, arguments, name, description, spoil):
        """The outputs are put back afterwards, so one sample serves for many calls."""
        outputs = {key: arguments[key].copy() for key in (*self.writes, *self.updates)}
        try:
            self.holds_for({**arguments, name: spoil()})
        except Exception as failure:
            failure.add_note(f"with {name} {description}")
            raise
        for key, values in outputs.items():
            arguments[key][... if isinstance(values, np.ndarray) else slice(None)] = values


@contextlib.contextmanager
def watched():
    """Should a check go missing, a hang ends the process, and a huge allocation fails."""
    faulthandler.dump_traceback_later(PATIENCE, exit=True, file=sys.__stderr__)
    try:
        with np.errstate(all="ignore"), memory_cap(4 << 30):
            yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _holds_behind_fences(contract, *recipe):
    try:
        arguments = contract.sample(*recipe)
        return contract.holds_for({name: _mapped(fenced, value) for name, value in arguments.items()})
    except Exception as failure:
        failure.add_note(f"on the sample {recipe}")
        raise


_PRECISIONS = (np.float32, np.float64)
_RECIPES = st.tuples(
    *map(st.sampled_from, (_ROWS, _COLUMNS, _PRECISIONS)), st.integers(0, 2**16), st.sampled_from(list(DATA))
)


class ContractTests:
    """A subclass parametrises `contract`."""

    def test_each_bad_argument(self, contract):
        """Few and many rows and columns take different paths."""
        with watched():
            for seed, shape in enumerate([(5, 3, np.float64), (70, 9, np.float32), (26, 17, np.float64)]):
                assert contract.holds_for(contract.sample(*shape, seed))
                arguments = contract.sample(*shape, seed)
                for spoiler in contract.spoilers(arguments):
                    contract.holds_if_spoiled(arguments, *spoiler)

    def test_each_kind_of_data(self, contract):
        shapes = [(0, 3), (3, 0), (1, 1), (1, 19), (2, 1), (35, 2), (35, 14), *contract.more_shapes]
        with watched():
            for (seed, kind), shape, dtype in product(enumerate(DATA), shapes, _PRECISIONS):
                _holds_behind_fences(contract, *shape, dtype, seed, kind)

    @given(recipe=_RECIPES, choice=st.integers(0, 2**16))
    def test_any_size_of_awkward_data_with_any_bad_argument(self, contract, recipe, choice):
        rows, columns, *_, kind = recipe
        with watched():
            answered = _holds_behind_fences(contract, *recipe)
            assert answered or kind != "ordinary" or rows < 3 or not columns
            arguments = contract.sample(*recipe)
            ways = contract.spoilers(arguments)
            contract.holds_if_spoiled(arguments, *ways[choice % len(ways)])
