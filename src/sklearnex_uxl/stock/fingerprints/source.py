"""Digests of scikit-learn's source that comments, docstrings, layout and Python's version do not change."""

from __future__ import annotations

import ast
import functools
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import sklearn

ROOT = Path(sklearn.__file__).parent

_CYTHON_PROSE = re.compile(r'(?s)[rR]?""".*?"""|#[^\n]*')
_C_PROSE = re.compile(r"(?s)/\*.*?\*/|//[^\n]*")
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def digest(data: bytes) -> str:
    """It guards against accident, not against forgery, and must be quick on megabytes."""
    return f"{zlib.crc32(data):08x}"


@functools.cache
def file_digest(file: str) -> str | None:
    """Of the bytes, or ``None`` if the installation lacks the file. Wheels for Windows have its line ends."""
    try:
        return digest((ROOT / file).read_bytes().replace(b"\r\n", b"\n"))
    except OSError:
        return None


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def _plain(node: object) -> object:
    """A syntax tree as tuples, without the empty fields, which differ between Pythons."""
    if isinstance(node, list):
        return tuple(_plain(each) for each in node if not _is_docstring(each))
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some Pythons leave empty text in an f-string
        return _plain([each for each in node.values if getattr(each, "value", None) != ""])
    if isinstance(node, ast.AST):
        fields = ((name, _plain(value)) for name, value in ast.iter_fields(node))
        return type(node).__name__, *(field for field in fields if field[1] not in (None, ()))
    return node


def _bindings(statement: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The names that a statement gives a value or changes, each with the part that concerns it."""
    if isinstance(statement, ast.ClassDef):
        header = [*statement.bases, *statement.keywords, *statement.decorator_list]
        yield statement.name, ast.Tuple(header)  # type: ignore[arg-type]
        for member in statement.body:
            yield from ((f"{statement.name}.{name}", part) for name, part in _bindings(member))
    elif isinstance(statement, _DEFINITIONS):
        yield statement.name, statement
    elif isinstance(statement, ast.Import):
        for alias in statement.names:
            yield alias.asname or alias.name.partition(".")[0], ast.Import([alias])
    elif isinstance(statement, ast.ImportFrom):
        for alias in statement.names:
            yield alias.asname or alias.name, ast.ImportFrom(statement.module, [alias], statement.level)
    elif hasattr(statement, "body"):
        inner = (each for each in ast.iter_child_nodes(statement) if not isinstance(each, ast.expr))
        yield from dict.fromkeys((name, statement) for each in inner for name, _ in _bindings(each))
    else:
        # As in `a = 1`, `a[key] = 1` and `a.update(...)`.
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", statement)]
        for target in targets:
            changed = target.value.func if isinstance(getattr(target, "value", 0), ast.Call) else target
            yield from ((each.id, statement) for each in ast.walk(changed) if isinstance(each, ast.Name))


@functools.cache
def definitions(file: str) -> dict[str, list[ast.AST]]:
    """The statements of a Python file that define each ``name`` and ``Class.name``."""
    found: dict[str, list[ast.AST]] = {}
    for statement in ast.parse((ROOT / file).read_bytes()).body:
        for name, part in _bindings(statement):
            found.setdefault(name, []).append(part)
    return found


def fingerprint(file: str, name: str) -> str | None:
    """Of a definition, or ``None`` if there is none. A compiled module's file counts whole."""
    if file_digest(file) is None:
        return None
    if file.endswith(".py"):
        statements = definitions(file).get(name)
        return digest(ascii(_plain(statements)).encode()) if statements else None
    prose = _C_PROSE if file.endswith((".c", ".cpp", ".h")) else _CYTHON_PROSE
    lines = prose.sub("", (ROOT / file).read_text("utf-8")).splitlines()
    return digest("\n".join(filter(None, map(str.rstrip, lines))).encode())
