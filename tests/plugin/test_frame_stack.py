"""No depth of calls in a program that we run makes Python map memory at each turn of a loop."""

from tests.subprocesses import python
from tests.system import only_linux

_TURNS = 2_000
_PROGRAM = f"""
from resource import RUSAGE_THREAD, getrusage

def leaf():
    pass

def descend(depth):
    for _ in range({_TURNS}):
        leaf()
    if depth:
        descend(depth - 1)

before = getrusage(RUSAGE_THREAD).ru_minflt
descend(400)
print(getrusage(RUSAGE_THREAD).ru_minflt - before)
"""


@only_linux("a thread's count of page faults")
def test_a_loop_at_any_depth_touches_no_new_page():
    assert int(python("-m", "sklearnex_uxl", "-c", _PROGRAM).stdout) < _TURNS / 10
