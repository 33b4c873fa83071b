"""Everything of scikit-learn's that a method may run, read from its source. It errs on the side of more."""

import ast
import functools
import importlib
import inspect
import os
import re
from pathlib import Path
from types import FunctionType, ModuleType

from sklearn.base import BaseEstimator

from sklearnex_uxl.patching.wrappers import function_of, place_of
from sklearnex_uxl.stock.decorators import holders, layers, origin
from sklearnex_uxl.stock.fingerprints.source import ROOT, definitions

# These serve every estimator alike, and no result hangs on what is inside them.
PLUMBING = re.compile(
    r"sklearn\.(_config|exceptions|externals|callback|utils\.(_array_api|_metadata_requests|metadata_routing"
    r"|_param_validation|_tags|_dataframe|_bunch|_set_output|_user_interface|_repr_html|deprecation))\b"
)
# What is found here depends on the releases of NumPy and SciPy, so it counts as theirs.
VARYING = "sklearn.utils.fixes"
VENDORED_SCIPY = "sklearn.externals._scipy"  # which stands in for an old SciPy's
# A method uses these, but what they use in turn is not bypassed, because we call them as stock does.
CALLED_THROUGH = re.compile(
    r"sklearn\.(utils\.parallel|metrics\._scorer):|.*\._set_oob_score_and_attributes$|.*:KMeans$"
)
# Estimators that a method runs through their public methods, as we do too.
FITTED_AS_THEY_ARE = re.compile(r"sklearn\.(dummy|preprocessing|compose|pipeline)\b")

_CIMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+cimport\s+(\w*)|cimport\s+([\w.]+))", re.MULTILINE)
_INCLUDE = re.compile(r'(?:include|extern from)\s+"([\w./]+)"')
_COMPILED = (".pyx", ".pxd", ".pxi", ".pyx.tp", ".pxd.tp", ".pxi.tp")


def is_stocks(name):
    return str(name).startswith("sklearn.") and not PLUMBING.match(name) and name != VARYING


@functools.cache
def file_of(module):
    return str(ROOT.joinpath(inspect.getfile(importlib.import_module(module))).relative_to(ROOT))


def is_compiled(module):
    return not file_of(module).endswith(".py")


def _neighbours(path):
    """The files that a compiled module's file imports or includes."""
    text = path.read_text()
    for source, first, whole in _CIMPORT.findall(text):
        name = source or whole
        dots = len(name) - len(name.lstrip("."))
        stem = (path.parents[dots - 1] if dots else ROOT.parent).joinpath(*name.lstrip(".").split("."))
        yield from (each.with_name(each.name + end) for each in (stem, stem / first) for end in _COMPILED)
    for name in _INCLUDE.findall(text):
        for end in "", ".tp", ".cpp":  # a header's code is in the file beside it
            yield from path.parent.rglob((name.removesuffix(".h") if end == ".cpp" else name) + end)


@functools.cache
def compiled_files(module):
    stem = ROOT.parent.joinpath(*module.split("."))
    found, pending = set(), [stem.with_name(stem.name + end) for end in _COMPILED]
    while pending:
        if (
            (path := Path(os.path.normpath(pending.pop()))) not in found
            and path.is_relative_to(ROOT)
            and path.is_file()
        ):
            found.add(path)
            pending += _neighbours(path)
    return [str(path.relative_to(ROOT)) for path in found]


def _walk(node):
    """Decorators and annotations are left out: they run no step of the method."""
    yield node
    for field, value in ast.iter_fields(node):
        if field not in ("decorator_list", "annotation", "returns"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from _walk(child)


@functools.cache
def _references(file, name):
    nodes = (node for part in definitions(file)[name] for node in _walk(part))
    return [node for node in nodes if isinstance(node, ast.ImportFrom | ast.Name | ast.Attribute)]


def _is_literal(module, name):
    parts = definitions(file_of(module)).get(name, ())
    return len(parts) == 1 and isinstance(getattr(parts[0], "value", None), ast.Constant)


def _home(value):
    """The module of scikit-learn's that made a function, class or module, if any did."""
    if isinstance(value, ModuleType):
        return value.__name__
    inner = layers(value)[-1]
    if type(inner) is FunctionType:
        return (origin(inner) or "").partition(":")[0]
    return getattr(inner, "__module__", None) if inspect.isclass(inner) or inspect.isroutine(inner) else None


class Reach:
    """The definitions and bindings that follow from some functions.

    `self` is resolved in the class at hand. Any other object may be of any class that has been seen.
    """

    def __init__(self, subject, *, public):
        """Without `public`, calls of estimators' public methods are not followed."""
        self.subject, self.public = subject, public
        self.definitions, self.bindings, self.classes = set(), set(), set()
        self.held = frozenset()  # of `classes`, those that only the fit names
        self._attributes, self._seen = set(), set()

    def bind(self, owner, *path):
        module, path = (
            (owner.__module__, (owner.__name__, *path)) if inspect.isclass(owner) else (owner, path)
        )
        self.bindings.add(f"{module.removeprefix('sklearn.')}:{'.'.join(path)}")

    def _is_new(self, *key):
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _read(self, module, name, cls=None, holder=None):
        """Note a definition, and follow the names in it. `holder` is the base of `cls` that has it."""
        file = file_of(module)
        if name not in definitions(file) or not self._is_new(module, name, cls):
            return
        self.definitions.add(f"{file}:{name}")
        if CALLED_THROUGH.match(f"{module}:{name}") or isinstance(definitions(file)[name][0], ast.Tuple):
            return  # the second is a class's header
        scope = vars(importlib.import_module(module))
        for node in _references(file, name):
            if isinstance(node, ast.ImportFrom) and name not in {a.asname or a.name for a in node.names}:
                source = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), scope["__package__"]
                )
                for alias in node.names if is_stocks(source) else ():
                    self.name(source, alias.name)
            elif isinstance(node, ast.Name) and node.id in scope:
                self.name(module, node.id)
            elif isinstance(node, ast.Attribute):
                self._attribute(node, scope, cls, holder)

    def _attribute(self, node, scope, cls, holder):
        base = node.value
        named = scope.get(base.id) if isinstance(base, ast.Name) else None
        if cls is not None and getattr(base, "id", None) in ("self", "cls"):
            self.method(cls, node.attr)
        elif cls is not None and getattr(getattr(base, "func", None), "id", None) == "super":
            later = cls.__mro__[cls.__mro__.index(holder) + 1 :]
            if parent := next((each for each in later if node.attr in vars(each)), None):
                self.method(cls, node.attr, parent)
        elif isinstance(named, ModuleType):
            if is_stocks(named.__name__) and node.attr in vars(named):
                self.name(named.__name__, node.attr)
        elif inspect.isclass(named):
            self.method(named, node.attr)
        elif not scope["__name__"].startswith(("sklearn.utils", "sklearn.base")):  # these work on arrays
            self._attributes.add(node.attr)

    def name(self, module, name):
        """A global name."""
        if not self._is_new(module, name):
            return
        value = vars(importlib.import_module(module))[name]
        if is_compiled(module):
            self.definitions.update(f"{file}:" for file in compiled_files(module))
        elif PLUMBING.match(home := str(_home(value))) and not home.startswith(VENDORED_SCIPY):
            return
        else:
            self._read(module, name)
        if isinstance(value, dict):
            for key, each in value.items():
                if isinstance(key, str) and key.isidentifier() and is_stocks(_home(each)):
                    self.bind(module, name, key)
        elif is_stocks(_home(value)):
            self.bind(module, name)
            self.value(value)
        elif not is_compiled(module) and type(value) in (int, float, str) and _is_literal(module, name):
            self.bind(module, name)

    def value(self, value, cls=None, holder=None):
        if not is_stocks(module := _home(value)):
            return
        if is_compiled(module):
            self.definitions.update(f"{file}:" for file in compiled_files(module))
        elif inspect.isclass(value):
            self.definitions.update(
                f"{file_of(base.__module__)}:{base.__name__}"
                for base in value.__mro__
                if is_stocks(base.__module__) and not is_compiled(base.__module__)
            )
            if value not in getattr(self.subject, "__mro__", ()) and not CALLED_THROUGH.match(
                f"{module}:{value.__name__}"
            ):
                self.classes.add(value)
        elif found := origin(layers(value)[-1]):
            self._read(module, found.partition(":")[2], cls, holder)

    def method(self, cls, name, parent=None):
        holder = parent or next(iter(holders(cls, name)), None)
        if holder is None or holder is BaseEstimator or not is_stocks(holder.__module__):
            return
        if name.startswith("__") and name != "__call__" and not parent:
            return
        value = vars(holder)[name]
        if is_compiled(holder.__module__):
            return self.value(holder)
        if not is_stocks(_home(value)):
            return self._read(holder.__module__, f"{holder.__name__}.{name}")
        is_public = issubclass(cls, BaseEstimator) and name[0] != "_" and type(value) is not property
        if is_public and not parent and (not self.public or FITTED_AS_THEY_ARE.match(cls.__module__)):
            return
        if not name.startswith("__i"):
            self.bind(parent or cls, name)
        self._read(holder.__module__, f"{holder.__name__}.{name}", cls, holder)
        self.value(value, cls, holder)

    def start(self, owner, attribute):
        """From stock's function for an attribute, whatever is wrapped around it."""
        holder = holders(owner, attribute)[0]
        if not inspect.isclass(owner):
            return self.value(vars(holder)[attribute])
        cls = self.subject if inspect.isclass(self.subject) and issubclass(self.subject, owner) else owner
        self.value(vars(holder)[attribute], cls, holder)

    def finish(self):
        while True:
            before = len(self._seen), len(self.classes)
            for cls in list(self.classes):
                for name in [*self._attributes, *["__call__"] * (cls not in self.held)]:
                    self.method(cls, name)
            if before == (len(self._seen), len(self.classes)):
                return self


@functools.cache
def _construction(subject):
    """The parameters and their valid values. The constructor is never bypassed, so it may be wrapped."""
    reach = Reach(subject, public=False)
    reach.value(subject)
    reach.definitions.add("base.py:_fit_context")  # which checks them
    reach.start(subject, "__init__")
    for holder in holders(subject, "_parameter_constraints"):
        reach._read(holder.__module__, f"{holder.__name__}._parameter_constraints")
    return reach


@functools.cache
def _parts(subject):
    """The classes of the objects that a fitted model may hold."""
    reach = Reach(subject, public=True)
    reach.classes |= _construction(subject).classes
    reach.start(subject, "fit")
    return frozenset(reach.finish().classes)


def reach_of(override):
    """The definitions that an override was written for, and the bindings of the steps that it bypasses."""
    subject, is_class = override.subject, inspect.isclass(override.subject)
    has_run = bool(override.run or override.run_on_gpu)
    whole, seams = Reach(subject, public=has_run), Reach(subject, public=True)
    whole.start(*place_of(override))
    if override.is_entry:  # it calls the accelerated methods, and only on Dask do we stand in for it
        module = origin(layers(function_of(override))[-1]).partition(":")[0]
        return {each for each in whole.definitions if each.startswith(f"{file_of(module)}:")}, set()
    for cls in override.bypassed_transformers:
        whole.bind(cls, "transform")
        whole.start(cls, "transform")
    for seam in override.seams:
        owner, attribute = place_of(seam)
        seams.bind(owner if inspect.isclass(owner) else owner.__name__, attribute)
        seams.start(owner, attribute)
    for reach in (whole, seams) if is_class else ():
        reach.held = _parts(subject) - reach.classes
        reach.classes |= reach.held
    found = whole.finish().definitions | seams.finish().definitions
    # Stock's method runs under seams, and calls the steps that they do not cover.
    bypassed = whole.bindings if has_run else set()
    itself = f"{subject.__module__.removeprefix('sklearn.')}:{subject.__name__}.{override.method}"
    return found | (_construction(subject).definitions if is_class else set()), (
        bypassed | seams.bindings
    ) - {itself}


def reach_of_shortcut(function):
    """Its own definition counts, even in the plumbing."""
    module, _, name = origin(layers(function)[-1]).partition(":")
    reach = Reach(function, public=True)
    reach.value(function)
    return reach.finish().definitions | {f"{file_of(module)}:{name}"}, reach.bindings
