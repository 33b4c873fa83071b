"""Fail on a constant that a module or class defines twice. Neither ruff nor mypy has a rule for that.

python -m tests.lint_constants FOLDER ...
"""

import ast
import sys
from pathlib import Path


def _defined(statement):
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in statement.names]
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    inner = {
        id(node)
        for each in ast.walk(statement)
        if isinstance(each, ast.comprehension)
        for node in ast.walk(each)
    }
    return [node.id for node in names if isinstance(node.ctx, ast.Store) and id(node) not in inner]


def repeated(source):
    """The line and name of each second definition."""
    for scope in ast.walk(ast.parse(source)):
        seen = set()
        for statement in scope.body if isinstance(scope, ast.Module | ast.ClassDef) else ():
            names = set(filter(str.isupper, _defined(statement)))
            yield from ((statement.lineno, name) for name in sorted(names & seen))
            seen |= names


if __name__ == "__main__":
    faults = [
        f"{path}:{line}: {name} is defined twice"
        for folder in sys.argv[1:]
        for path in Path(folder).rglob("*.py")
        for line, name in repeated(path.read_bytes())
    ]
    sys.exit("\n".join(faults) or None)
