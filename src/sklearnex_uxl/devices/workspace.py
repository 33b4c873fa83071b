"""How a kernel gets its data onto the device, within the device's memory, and its results back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from sklearnex_uxl.devices import discovery
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.devices.driver import Driver
from sklearnex_uxl.operations.contract import Array, Declined, NotFinite, current_router

P = ParamSpec("P")
R = TypeVar("R")
Products = Callable[[Array, Array], Array]

_LARGEST_BLOCK_BYTES = 8 << 30
_KEPT_UPLOADS = 4
_ATTEMPTS = 5
# A product over many rows is cut into batches of this many, to give every part of the device some.
_ROWS_PER_BATCH = 2048
_ROWS_PER_SCAN = 1024


class Workspace:
    """A call's use of a device. It keeps the latest uploads, so that an iterative fit sends X once."""

    def __init__(self, driver: Driver) -> None:
        self.driver, self.device, self.xp = driver, driver.device, driver.xp
        self._uploads: dict[int, tuple[Array, Array]] = {}
        with driver.selected():
            self._has_double = driver.has_double()
            if driver.needs_double:
                self.require_double()
            # The dtype of sums.
            self.wide = self.xp.float64 if self._has_double else self.xp.float32
            self.room = driver.free_bytes()

    def require_double(self) -> None:
        if not self._has_double:
            raise Declined(f"{self.device.name} has no float64, which the sums need")

    def exact(self, dtype: Any) -> Any:
        """As `Driver.exact`, if the device has that dtype."""
        if (working := self.driver.exact(dtype)) != self.xp.float32:
            self.require_double()
        return working

    def require_room(self, size: int, user: str) -> None:
        if not self.fits(size):
            raise Declined(
                f"the data is too large for the memory of {self.device.name}: {user} needs "
                f"{size / 2**20:.1f} MiB in one piece, and may take {self.room / 4 / 2**20:.1f}"
            )

    def shrink(self) -> None:
        self._uploads.clear()
        self.room //= 4

    def fits(self, size: int) -> bool:
        """Whether an array of `size` bytes may stay on the device, beside a few like it and the blocks."""
        return size <= self.room // 4

    def whole(self, X: Array) -> Array | None:
        """X on the device, or ``None`` if it has to be sent in blocks. It must not change during the call."""
        if isinstance(X, DeviceArray):
            return X.array
        if not self.fits(X.nbytes):
            return None
        kept = self._uploads.pop(id(X)) if id(X) in self._uploads else (X, self.driver.put(X))
        self._uploads[id(X)] = kept
        if len(self._uploads) > _KEPT_UPLOADS:
            del self._uploads[next(iter(self._uploads))]
        return kept[1]

    def part(self, X: Array, rows: slice, dtype: Any = None) -> Array:
        """Some rows of X on the device. They may be a view of the caller's data."""
        part = self.driver.put(X[rows]) if (whole := self.whole(X)) is None else whole[rows, ...]
        return part if dtype is None else self.xp.astype(part, dtype, copy=False)

    def blocks(self, rows: int, bytes_per_row: int) -> Iterator[slice]:
        """Slices of `rows` whose temporary arrays fit."""
        step = max(1, min(self.room // 4, _LARGEST_BLOCK_BYTES) // max(bytes_per_row, 1))
        step -= step % _ROWS_PER_BATCH if step > _ROWS_PER_BATCH else 0
        return (slice(start, min(start + step, rows)) for start in range(0, rows, step))

    def doubles(self, array: Array) -> Array:
        """A host array on the device, in the dtype of sums."""
        return self.driver.put(np.asarray(array, np.float64), self.wide)

    def get(self, array: Array) -> Array:
        """A small result, as a NumPy array of its own."""
        return np.array(self.driver.get(array))

    def finite(self, array: Array) -> Array:
        if not self.xp.all(self.xp.isfinite(array)):
            raise NotFinite
        return array

    def gather(self, X: Array, parts: Iterable[Array], dtype: Any) -> Array:
        """The results for each block of X as one array, which is on the device if X is."""
        device, converted = (
            self.device,
            (self.xp.astype(part, self.device.dtype(dtype), copy=False) for part in parts),
        )
        if isinstance(X, DeviceArray):
            pieces = list(converted)
            return DeviceArray(
                pieces[0] if len(pieces) == 1 else self.xp.concat(pieces), device, is_result=True
            )
        out, start = None, 0
        for part in converted:
            out = np.empty((len(X), *part.shape[1:]), dtype) if out is None else out
            start += len(self.driver.get(part, out[start : start + part.shape[0]]))
        return out

    def over_rows(self, A: Array, B: Array) -> Array:
        """``A.T @ B`` in the dtype of sums, for matrices of many rows."""
        xp, batches = self.xp, A.shape[0] // _ROWS_PER_BATCH
        if batches < 2 or A.shape[1] * B.shape[1] > _ROWS_PER_BATCH * max(A.shape[1], B.shape[1]) // 4:
            return xp.astype(A.T @ B, self.wide, copy=False)
        end = batches * _ROWS_PER_BATCH
        left, right = (xp.reshape(M[:end, :], (batches, _ROWS_PER_BATCH, M.shape[1])) for M in (A, B))
        total = xp.sum(left.mT @ right, axis=0, dtype=self.wide)
        return total if end == A.shape[0] else total + xp.astype(A[end:, :].T @ B[end:, :], self.wide)

    def running_sums(self, values: Array) -> Array:
        """In the dtype of sums. A GPU's scan of one long row would add in another order on each run."""
        xp, count = self.xp, values.shape[0]
        rows = count // _ROWS_PER_SCAN + 2
        padding = xp.zeros(rows * _ROWS_PER_SCAN - count, dtype=values.dtype, device=self.device.handle)
        table = xp.reshape(xp.concat([values, padding]), (rows, _ROWS_PER_SCAN))
        within = xp.cumulative_sum(table, axis=1, dtype=self.wide)
        before = xp.cumulative_sum(xp.stack([within[:, -1]] * 2), axis=1)[0, :] - within[:, -1]
        return xp.reshape(within + before[:, None], (-1,))[:count]

    def down_columns(self, extreme: Callable[..., Array], A: Array) -> Array:
        """``extreme(A, axis=0)``, in two stages, since a library gives each result few threads."""
        xp, end = self.xp, A.shape[0] // _ROWS_PER_BATCH * _ROWS_PER_BATCH
        if end:
            partial = extreme(xp.reshape(A[:end, :], (-1, _ROWS_PER_BATCH, A.shape[1])), axis=0)
            A = partial if end == A.shape[0] else xp.concat([partial, A[end:, :]])
        return self.get(extreme(A, axis=0))

    def squares(self, A: Array) -> Array:
        """Each row's squared norm."""
        return self.xp.sum(A * A, axis=-1)

    def longest(self, A: Array) -> float:
        """The largest norm of a row. Raises `NotFinite`."""
        return float(self.finite(self.xp.max(self.squares(A)))) ** 0.5


def current_workspace() -> Workspace:
    router = current_router()
    if (space := router.state.get(__name__)) is None:
        driver = discovery.open_driver(router.device, router.input_device)
        try:
            space = router.state[__name__] = Workspace(driver)
        except Exception as error:  # on a full device even the question of how much is free can fail
            if not driver.is_out_of_memory(error):
                raise
            raise Declined(f"{driver.device.name} ran out of memory") from None
    return space


def on_device(kernel: Callable[Concatenate[Workspace, P], R], *, may_repeat: bool = True) -> Callable[P, R]:
    """Run a kernel in the call's workspace. If the memory runs out, it `may_repeat`, in smaller blocks."""

    @functools.wraps(kernel)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        space = current_workspace()
        for _ in range(_ATTEMPTS if may_repeat else 1):
            try:
                with space.driver.selected(), np.errstate(all="ignore"):
                    return kernel(space, *args, **kwargs)
            except Exception as error:
                if not space.driver.is_out_of_memory(error):
                    raise
            space.shrink()
        raise Declined(f"{space.device.name} ran out of memory")

    return run


def plain_products(A: Array, B: Array) -> Array:
    """The default where a kernel lets another backend supply its largest product."""
    return A @ B.T
