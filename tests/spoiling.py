"""Every way in which one argument of a kernel can be bad or awkward."""

import functools
import mmap

import numpy as np

from tests import samples
from tests.system import forbid_page

_FLOATS = (np.nan, np.inf, -np.inf, 1e300, 5e-324, 0.0, -1.0)


def fenced(array):
    """A copy that ends where the process may not read, so that an overrun crashes even inside oneDAL."""
    room = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, room + mmap.PAGESIZE), np.uint8)
    forbid_page(pages.ctypes.data + room)
    copy = pages[room - array.nbytes : room].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _in_records(array):
    """Aligned at its start, with strides that are no multiple of an item."""
    field = np.zeros(array.shape, [("value", array.dtype), ("spare", np.uint8)])["value"]
    field[...] = array
    return field


LAYOUTS = {
    **{name: samples.FORMS[name] for name in ("fortran", "read_only", "unaligned", "byte_swapped", "lists")},
    "negative strides": lambda a: np.flip(np.flip(a).copy()),
    "gaps": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "odd strides": _in_records,
}


def _with(array, field, place, value):
    array = array.copy()
    (array[field] if field else array).flat[place] = value
    return array


def _resized(array, axis, length):
    """Cut short, or continued from its start."""
    if not array.shape[axis]:
        return np.zeros((*array.shape[:axis], length, *array.shape[axis + 1 :]), array.dtype)
    return array.take(np.arange(length), axis, mode="wrap")


def _bad_entries(values):
    if values.dtype.kind == "f":
        return _FLOATS
    if values.dtype.kind == "b":
        return False, True
    limits, top = np.iinfo(values.dtype), int(values.max())
    tried = (limits.min, -1, 0, top, top + 1, 2**31, 2**32, limits.max)
    return sorted({value for value in tried if limits.min <= value <= limits.max})


def _of_array(array, values):
    yield from ((name, functools.partial(form, array)) for name, form in LAYOUTS.items())
    for dtype in {"f": "fdiD", "i": "iqBd", "u": "Bq", "b": "B"}.get(array.dtype.kind, ""):
        yield f"as {np.dtype(dtype)}", functools.partial(array.astype, dtype)
    yield "with another axis", lambda: array[None]
    yield "flat", array.ravel
    for axis, length in enumerate(array.shape):
        for other in sorted({0, 1, max(length - 1, 0), length + 1} - {length}):
            yield f"{other} long on axis {axis}", functools.partial(_resized, array, axis, other)
    if not (values and array.size):
        return
    yield "zero strides", lambda: np.broadcast_to(array[:1], array.shape)
    yield "backwards", array[::-1].copy
    yield "zeros", lambda: np.zeros_like(array)
    for field in array.dtype.names or [None]:
        entries = array[field] if field else array
        # An index may be bad in one place and sound in another, such as an end of a list of offsets.
        places = {array.size // 3} if entries.dtype.kind == "f" else {0, array.size // 3, array.size - 1}
        for place in sorted(places):
            for value in _bad_entries(entries):
                yield (
                    f"{field or ''}[{place}] = {value}",
                    functools.partial(_with, array, field, place, value),
                )


def spoilers(argument, values=True):
    """Pairs of a description and a function that makes the argument so. Outputs have no `values` to spoil."""
    yield "None", lambda: None
    if isinstance(argument, np.ndarray):
        yield from _of_array(argument, values)
    elif isinstance(argument, list):
        yield "longer", lambda: [*argument, *argument[:1]]
        yield "shorter", lambda: argument[:-1]
        yield "empty", list
        for name, spoil in spoilers(argument[-1]) if argument else ():
            yield f"last {name}", lambda spoil=spoil: [*argument[:-1], spoil()]
    else:
        if isinstance(argument, bool):
            others = [not argument]
        elif isinstance(argument, int):
            others = sorted({-(2**63), -1, 0, 1, argument - 1, argument + 1, 2**31, 2**63 - 1, 2**64})
        else:
            others = _FLOATS if isinstance(argument, float) else ["unknown"]
        yield from ((f"= {other}", lambda other=other: other) for other in others)
