"""The functions that turn acceleration on and off, and say whether it is on."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearnex_uxl import _autoload as autoload
from sklearnex_uxl.backends import installation
from sklearnex_uxl.dispatch import settings
from sklearnex_uxl.patching import catalogue, intelex, state
from sklearnex_uxl.plugin import inheritance, logs
from sklearnex_uxl.plugin import workers as workers  # registers itself as a companion of the patch

state.on_import[intelex.PACKAGE] = intelex.watch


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
        Say so on standard error, unless nothing changed, and say what a pure-Python install lacks.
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
    logs.follow_variable()
    if global_patch:
        from sklearnex_uxl.plugin import switch

        switch.turn(names, True)
    autoload.load()
    if intelex.is_in_the_way():
        return
    changes = not state.active().issuperset(names)
    state.set_patched(names, True)
    inheritance.export()
    inheritance.shorten_blas_spin()
    if verbose and changes and sys.stderr is not None:
        print(
            f"sklearnex-uxl is accelerating {'scikit-learn' if name is None else ', '.join(names)}",
            *installation.notice(),
            sep="\n",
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
        from sklearnex_uxl.plugin import switch

        switch.turn(names, False)
    autoload.load()
    state.set_patched(names, False)
    inheritance.export()


def sklearn_is_patched(
    name: str | Iterable[str] | None = None, return_map: bool = False
) -> bool | dict[str, bool]:
    """Return whether all the named estimators are accelerated, or, with `return_map`, which are.

    The map's keys are the names as given, or else dotted ones, such as ``"sklearn.svm.SVC"``.
    """
    autoload.load()
    keys = catalogue.listed(map(catalogue.dotted, catalogue.NAMES) if name is None else name)
    status = catalogue.NameMap(zip(keys, map(state.is_accelerated, catalogue.resolve(keys)), strict=True))
    return status if return_map else all(status.values())


def get_patch_map(preview: bool = False) -> dict[str, tuple[Any, str, Any, Any]]:
    """Return, by dotted name: scikit-learn's module, the name, our class or function, and stock's."""
    from sklearnex_uxl.plugin.modules import PLACES, drop_in

    found = catalogue.NameMap()
    for name in catalogue.NAMES:
        module = importlib.import_module((place := catalogue.dotted(name)).rpartition(".")[0])
        own, stock = place.removeprefix("sklearn."), getattr(module, name)
        found[place] = module, name, drop_in(own) if own in PLACES else stock, stock
    return found


def get_patch_names() -> list[str]:
    """Return the names of the estimators and functions that can be accelerated."""
    return list(catalogue.NAMES)


def is_patched_instance(obj: object) -> bool:
    """Return whether calls on this estimator are intercepted now."""
    is_ours = type(obj).__module__.startswith("sklearnex_uxl.") and hasattr(obj, "fit")
    return (
        is_ours or bool(state.drop_in_names(obj)) or any(map(state.is_accelerated, catalogue.names_for(obj)))
    )


@contextmanager
def accelerated() -> Iterator[None]:
    """Accelerate scikit-learn until the block ends, and then leave it as it was before."""
    settings.read_environment()
    logs.follow_variable()
    with state.temporarily_patched(() if intelex.is_in_the_way() else catalogue.NAMES):
        yield
