"""Run unchanged scikit-learn code faster, with the same answers and the same objects.

>>> from sklearnex_uxl import patch_sklearn
>>> patch_sklearn()

PYTEST_DONT_REWRITE: auto-loading imports this package before ``pytest -p`` does.
"""

# Importing this package costs next to nothing: each name loads its module on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from sklearnex_uxl._dispatch.explain import explain
    from sklearnex_uxl._dispatch.profile import profile
    from sklearnex_uxl._dispatch.settings import config_context, get_config, set_config
    from sklearnex_uxl._plugin.patch import (
        accelerated,
        get_patch_names,
        is_patched_instance,
        patch_sklearn,
        sklearn_is_patched,
        unpatch_sklearn,
    )
del TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "accelerated",
    "config_context",
    "explain",
    "get_config",
    "get_patch_names",
    "is_patched_instance",
    "patch_sklearn",
    "profile",
    "set_config",
    "sklearn_is_patched",
    "unpatch_sklearn",
]

_HOMES = {
    "explain": "_dispatch.explain",
    "profile": "_dispatch.profile",
    **dict.fromkeys(["config_context", "get_config", "set_config"], "_dispatch.settings"),
    # What `%load_ext sklearnex_uxl` and `pytest -p sklearnex_uxl` look for.
    **dict.fromkeys(["load_ipython_extension", "unload_ipython_extension"], "_plugin.notebooks"),
    "pytest_plugins": "_plugin.pytest_plugin",
}


def __getattr__(name: str) -> object:
    if name not in __all__ and name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES.get(name, '_plugin.patch')}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
