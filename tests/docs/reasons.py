"""Reads, from the source, the reasons for which a function or anything that it calls may decline."""

import ast
import functools
import inspect
import textwrap
from types import CodeType, FunctionType, ModuleType

# Their reasons hold for every estimator, so the page gives them once.
_SHARED = (
    "sklearnex_uxl.data",
    "sklearnex_uxl.dispatch",
    "sklearnex_uxl.estimators.inputs",
    "sklearnex_uxl.operations.contract",
)


def _is_followed(module):
    return module.startswith("sklearnex_uxl.") and not module.startswith(_SHARED)


def _names(code):
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _used_by(value):
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, type) and _is_followed(value.__module__):
        return [*vars(value).values(), *value.__bases__]
    if not isinstance(value, FunctionType):
        return []
    used = [cell.cell_contents for cell in value.__closure__ or ()]
    if not _is_followed(value.__globals__["__name__"]):
        return [value.__wrapped__] if hasattr(value, "__wrapped__") else []
    names = list(_names(value.__code__))
    used += [value.__globals__[name] for name in names if name in value.__globals__]
    modules = [each for each in used if isinstance(each, ModuleType) and _is_followed(each.__name__)]
    return used + [vars(module)[name] for module in modules for name in names if name in vars(module)]


def _reachable(roots):
    found, waiting = {}, list(roots)
    while waiting:
        if id(value := waiting.pop()) not in found:
            found[id(value)] = value
            waiting += _used_by(value)
    functions = (value for value in found.values() if isinstance(value, FunctionType))
    return [each for each in functions if _is_followed(each.__globals__["__name__"])]


@functools.cache
def _messages(function):
    """Each fixed message that the function gives to `Declined` or to `prefer_stock`."""
    code = function.__code__
    if code.co_name == "<lambda>" or not code.co_filename.endswith(".py"):  # or generated, as in a dataclass
        return []
    found = []
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(code)))):
        callee = getattr(node, "func", None)
        if getattr(callee, "id", getattr(callee, "attr", "")) in ("Declined", "prefer_stock"):
            for given in node.args[-1:]:
                text = function.__globals__.get(given.id) if isinstance(given, ast.Name) else None
                if isinstance(text := getattr(given, "value", text), str):
                    found.append(text)
    return found


def reasons(roots):
    """In alphabetical order."""
    return sorted({text for each in _reachable(roots) for text in _messages(each)}, key=str.lower)
