"""``%load_ext sklearnex_uxl``, and the cell magic that it adds."""

from __future__ import annotations

import ast
from typing import Any

from sklearnex_uxl.plugin.patch import patch_sklearn, unpatch_sklearn
from sklearnex_uxl.profiling.report import Report
from sklearnex_uxl.profiling.session import profiling

_MAGIC = "sklearnex_uxl_profile"


def _run_cell(shell: Any, cell: str) -> Any:
    """The cell's value. Unlike ``shell.run_cell`` this raises its error, which stops "Run all"."""
    source = shell.transform_cell(cell)
    filename = shell.compile.cache(source)
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    scopes = shell.user_global_ns, shell.user_ns
    exec(shell.compile(tree, filename, "exec"), *scopes)
    value = last and eval(shell.compile(ast.Expression(last.value), filename, "eval"), *scopes)
    return None if shell.displayhook.semicolon_at_end_of_expression(source) else value


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.error import UsageError
    from IPython.display import display

    def profile_cell(line: str, cell: str) -> Any:
        """Run the cell, and show where its time went: what was accelerated, what was not, and why."""
        if line.strip():
            raise UsageError(f"%%{_MAGIC} takes no arguments")
        with profiling(Report(shell.user_global_ns)) as report:
            try:
                return _run_cell(shell, cell)
            finally:
                display(report)  # type: ignore[no-untyped-call, unused-ignore]

    patch_sklearn(verbose=False)
    shell.register_magic_function(profile_cell, "cell", _MAGIC)


def unload_ipython_extension(shell: Any) -> None:
    shell.magics_manager.magics["cell"].pop(_MAGIC, None)
    unpatch_sklearn()
