"""Run unchanged scikit-learn code faster, with the same answers and the same objects.

>>> from sklearnex_uxl import patch_sklearn
>>> patch_sklearn()

PYTEST_DONT_REWRITE: auto-loading imports this package before ``pytest -p`` does.
"""

# Importing this package costs next to nothing: each name loads its module on first use.
import sys as _sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

    from sklearnex_uxl.dispatch.settings import config_context, get_config, set_config
    from sklearnex_uxl.plugin.explain import explain
    from sklearnex_uxl.plugin.patch import (
        accelerated,
        get_patch_map,
        get_patch_names,
        is_patched_instance,
        patch_sklearn,
        sklearn_is_patched,
        unpatch_sklearn,
    )
    from sklearnex_uxl.profiling.session import profile
del TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "accelerated",
    "config_context",
    "explain",
    "get_config",
    "get_patch_map",
    "get_patch_names",
    "is_patched_instance",
    "patch_sklearn",
    "profile",
    "set_config",
    "sklearn_is_patched",
    "unpatch_sklearn",
]

_MODULES = {
    "explain": "plugin.explain",
    "profile": "profiling.session",
    **dict.fromkeys(["config_context", "get_config", "set_config"], "dispatch.settings"),
    # What `%load_ext sklearnex_uxl` and `pytest -p sklearnex_uxl` look for.
    **dict.fromkeys(["load_ipython_extension", "unload_ipython_extension"], "plugin.notebooks"),
    "pytest_plugins": "plugin.pytest_plugin",
}

# They have no files: plugin/modules.py makes them. ``preview.x`` holds the same objects as ``x``.
_IN_PREVIEW = ("covariance", "decomposition", "linear_model", "preprocessing")
_DROP_IN_MODULES = (
    *("basic_statistics", "cluster", "dummy", "ensemble", "feature_selection", "manifold", "metrics"),
    *("metrics.pairwise", "mixture", "model_selection", "neighbors", "svm", "tree", "utils", "preview"),
    *("gaussian_process", "kernel_approximation", "kernel_ridge", "neural_network"),
    *_IN_PREVIEW,
    *(f"preview.{name}" for name in _IN_PREVIEW),
)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in _DROP_IN_MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in __all__ and name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULES.get(name, 'plugin.patch')}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


class _DropInFinder:
    """It comes last on ``sys.meta_path``, and so is asked only for what has no file."""

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        root, _, rest = name.partition(".")
        if root != __name__ or rest not in _DROP_IN_MODULES:
            return None
        from importlib.machinery import ModuleSpec

        from sklearnex_uxl.plugin.modules import Loader

        return ModuleSpec(name, Loader(), is_package=True)


_sys.meta_path.append(_DropInFinder())
