"""Runs a script, module or command the way that ``python`` itself does."""

from __future__ import annotations

import builtins
import io
import linecache
import os
import pkgutil
import runpy
import sys
import textwrap
from importlib import machinery
from types import ModuleType, TracebackType
from typing import Any

from sklearnex_uxl import system
from sklearnex_uxl._frame_stack import with_room_for_frames
from sklearnex_uxl.stock.frames import UNCOUNTED

_NAME = __name__.partition(".")[0]
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
# What the interpreter calls for -m. The public run_module would take __main__ away when it returns.
_run_as_main = vars(runpy)["_run_module_as_main"]


def _forget_hidden_modules() -> None:
    """Let the program's own logging.py or html.py win over the library's that we imported, as it would."""
    if not sys.path:
        return
    loaded = list(sys.modules)
    ours = loaded[loaded.index(_NAME) :] if _NAME in loaded else []
    for name in {each.partition(".")[0] for each in ours}.intersection(ours) - {_NAME, "__main__"}:
        current = getattr(sys.modules[name], "__spec__", None)
        own = machinery.PathFinder.find_spec(name, sys.path[:1])
        # A folder without __init__.py hides nothing, and nothing hides a built-in or frozen module.
        if own and own.origin and current and current.has_location and own.origin != current.origin:
            for each in ours:
                if each.partition(".")[0] == name:
                    del sys.modules[each]


def _set_first_path(entry: str, *, even_if_safe: bool = False) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = entry
    elif even_if_safe:
        sys.path.insert(0, entry)
    _forget_hidden_modules()


def _execute(source: str | bytes, filename: str, namespace: dict[str, Any]) -> None:
    # Given bytes, the compiler handles a BOM, a coding line and CRLF.
    exec(compile(source, filename, "exec", dont_inherit=True), namespace)


def _run_path(name: str, namespace: dict[str, Any]) -> None:
    path = system.script_path(name)
    if pkgutil.get_importer(path) is not None:  # a folder or a zip file
        _set_first_path(path, even_if_safe=True)
        _run_as_main("__main__", False)
        return
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        program = sys.orig_argv[0]
        print(f"{program}: can't open file {path!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr)
        sys.exit(2)
    _set_first_path(system.script_folder(path))
    compiled = pkgutil.read_code(io.BytesIO(source))
    loader = machinery.SourcelessFileLoader if compiled else machinery.SourceFileLoader
    namespace.update(__file__=path, __cached__=None, __loader__=loader("__main__", path))
    if compiled:
        exec(compiled, namespace)
    else:
        _execute(source, path, namespace)


def _start(words: list[str]) -> None:
    main = ModuleType("__main__")
    namespace = vars(main)
    namespace.update(__builtins__=builtins, __loader__=machinery.BuiltinImporter)
    if sys.version_info < (3, 14):  # since then a module's annotations are evaluated when they are first read
        namespace["__annotations__"] = {}
    sys.modules["__main__"] = main
    first, *rest = words
    if first[:2] in ("-m", "-c"):
        value = first[2:] or rest.pop(0)
        sys.argv[:] = [first[:2], *rest]
        if first[:2] == "-m":
            _forget_hidden_modules()
            _run_as_main(value)
        else:
            _set_first_path("")
            if sys.version_info >= (3, 14):
                value = textwrap.dedent(value)
            if sys.version_info >= (3, 13):  # tracebacks show the command's lines
                linecache.cache["<string>"] = len(value), None, f"{value}\n".splitlines(True), "<string>"
            _execute(value, "<string>", namespace)
    elif first == "-":
        sys.argv[:] = words
        _set_first_path(system.script_folder("-"))
        namespace.update(__file__="<stdin>", __cached__=None)
        _execute(sys.stdin.buffer.read(), "<stdin>", namespace)
    else:
        sys.argv[:] = words
        _run_path(first, namespace)


def _without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    kept = []
    while traceback is not None:
        if not traceback.tb_frame.f_code.co_filename.startswith((_PACKAGE, UNCOUNTED)):
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback


def _clean(error: BaseException | None, seen: set[int]) -> None:
    if error is not None and id(error) not in seen:
        seen.add(id(error))
        error.__traceback__ = _without_our_frames(error.__traceback__)
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        for linked in (error.__cause__, error.__context__, *members):
            _clean(linked, seen)


@with_room_for_frames
def run(words: list[str]) -> None:
    """Run what would follow ``python``: ``script.py``, ``-m``, ``-c`` or ``-``, and its arguments."""
    ours = sys.modules["__main__"]  # noqa: F841 - kept alive, since its code is still running
    try:
        _start(words)
    except SystemExit:
        raise
    except BaseException as error:
        # The interpreter reports the error and sets the exit status. Its hook gets a clean traceback.
        _clean(error, set())
        traceback, hook = error.__traceback__, sys.excepthook

        def report(kind: type[BaseException], value: BaseException, _: TracebackType | None) -> None:
            sys.excepthook = hook
            sys.last_traceback = traceback
            hook(kind, value.with_traceback(traceback), traceback)

        sys.excepthook = report
        raise
