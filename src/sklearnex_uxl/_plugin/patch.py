"""The functions that turn acceleration on and off, and say whether it is on."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sklearnex_uxl import _autoload as autoload
from sklearnex_uxl._dispatch import catalogue, patching, peer, settings
from sklearnex_uxl._plugin import inheritance
from sklearnex_uxl._plugin import workers as workers  # registers itself as a companion of the patch

patching.COMPANIONS[peer.PACKAGE] = peer.watch


def patch_sklearn(
    name: str | Iterable[str] | None = None,
    verbose: bool = True,
    global_patch: bool = False,
    preview: bool = False,
) -> None:
    """Accelerate scikit-learn, before or after it is imported, here and in the processes started from here.

    Parameters
    ----------
    name : str or list of str, optional
        Names from :func:`get_patch_names`, in any case. By default, all of them.
    verbose : bool, default=True
        Say so on standard error, unless nothing changed.
    global_patch : bool, default=False
        Turn auto-loading on for this environment too. Raises ``OSError`` if that is read-only.
    preview : bool, default=False
        Accepted for programs written against scikit-learn-intelex. It changes nothing.

    Warns
    -----
    RuntimeWarning
        If scikit-learn-intelex has patched scikit-learn. This process is then left as it is.
    """
    names = catalogue.resolve(name)
    settings.read_environment()
    if global_patch:
        from sklearnex_uxl._plugin import switch

        switch.turn(names, True)
    autoload.load()
    if peer.is_in_the_way():
        return
    changes = not patching.active().issuperset(names)
    patching.set_patched(names, True)
    inheritance.export()
    if verbose and changes and sys.stderr is not None:
        print(
            f"sklearnex-uxl is accelerating {'scikit-learn' if name is None else ', '.join(names)}",
            file=sys.stderr,
        )


def unpatch_sklearn(name: str | Iterable[str] | None = None, global_unpatch: bool = False) -> None:
    """Put scikit-learn back exactly as it was. Fitted models keep working.

    Parameters
    ----------
    name : str or list of str, optional
        As in :func:`patch_sklearn`.
    global_unpatch : bool, default=False
        Turn auto-loading off for this environment too.
    """
    names = catalogue.resolve(name)
    if global_unpatch:
        from sklearnex_uxl._plugin import switch

        switch.turn(names, False)
    autoload.load()
    patching.set_patched(names, False)
    inheritance.export()


def sklearn_is_patched(
    name: str | Iterable[str] | None = None, return_map: bool = False
) -> bool | dict[str, bool]:
    """Return whether all the named estimators are accelerated, or, with `return_map`, which are."""
    autoload.load()
    status = {each: patching.is_accelerated(each) for each in catalogue.resolve(name)}
    return status if return_map else all(status.values())


def get_patch_names() -> list[str]:
    """Return the names of the estimators and functions that can be accelerated."""
    return list(catalogue.NAMES)


def is_patched_instance(obj: object) -> bool:
    """Return whether calls on this estimator are intercepted now."""
    return any(map(patching.is_accelerated, catalogue.names_for(obj)))


@contextmanager
def accelerated() -> Iterator[None]:
    """Accelerate scikit-learn until the block ends, and then leave it as it was before."""
    settings.read_environment()
    with patching.holding(() if peer.is_in_the_way() else catalogue.NAMES):
        yield
