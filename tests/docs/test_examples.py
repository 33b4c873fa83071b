from tests.subprocesses import ROOT, python

COMPARE = ROOT / "examples" / "compare.py"


def test_the_demo_fails_unless_both_runs_print_the_same():
    assert "The same results" in python(COMPARE, "-c", "print(1)").stdout
    is_accelerated = "import sys; print('sklearnex_uxl.plugin' in sys.modules)"
    assert "different results" in python(COMPARE, "-c", is_accelerated, status=1).stderr
    assert "exit status 3" in python(COMPARE, "-c", "raise SystemExit(3)", status=1).stderr
