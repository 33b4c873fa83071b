"""Running a command, or a test's own body, in a fresh Python."""

import functools
import os
import subprocess
import sys
from pathlib import Path

from tests.system import end_with_children

ROOT = Path(__file__).parent.parent
# Only a hang takes this long.
PATIENCE = 240


def run(*words, cwd=ROOT, stdin="", status=0, **variables):
    """Run a command to its end, and assert its exit `status` unless that is ``None``."""
    with subprocess.Popen(
        [str(word) for word in words],
        cwd=cwd,
        env={**os.environ, "PYTHONIOENCODING": "utf-8", **variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="backslashreplace",
        start_new_session=True,
    ) as process:
        try:
            out, errors = process.communicate(stdin, timeout=PATIENCE)
        except BaseException:
            end_with_children(process)
            raise
    assert status in (None, process.returncode), f"exit status {process.returncode}\n{out}\n{errors}"
    return subprocess.CompletedProcess(words, process.returncode, out, errors)


def python(*words, **options):
    return run(sys.executable, *words, **options)


def in_fresh_python(**variables):
    """Make a module's function run in a process of its own, with these environment `variables`.

    Its parameters must be literals, so a test can be parametrised but takes no fixtures.
    """

    def decorate(test):
        module = ".".join(Path(test.__code__.co_filename).relative_to(ROOT).with_suffix("").parts)

        @functools.wraps(test)
        def outside(**parameters):
            code = f"import inspect, {module} as m; inspect.unwrap(m.{test.__name__})(**{parameters!r})"
            python("-X", "faulthandler", "-c", code, **variables)

        return outside

    return decorate
