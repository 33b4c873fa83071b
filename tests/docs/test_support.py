import re

import pytest

from sklearnex_uxl import get_patch_names
from sklearnex_uxl.estimators.linear_model import least_squares
from tests.docs import support
from tests.docs.reasons import reasons
from tests.subprocesses import python

TEXT = support.PAGE.read_text()

# As on a machine with no compiled kernels, no oneDAL and no library for devices.
BARE = """
import sys

class Absent:
    def find_spec(self, name, path=None, target=None):
        optional = name.partition(".")[0] in ("torch", "cupy", "dpctl", "dpnp")
        if optional or name.rpartition(".")[2].startswith(("_kernels_", "_host")) and "sklearn." not in name:
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent())
from tests.docs.support import page
sys.stdout.write(page())
"""


@pytest.mark.skipif(support.STAMP not in TEXT, reason="the page lists another release's options")
def test_the_page_is_current_whatever_the_machine_has():
    assert python("-c", BARE).stdout == TEXT, "run `make docs`"


def test_every_accelerated_name_has_a_row():
    tables = TEXT.partition("## oneDAL")[0]
    names = {name for cell in re.findall(r"^\| (.*?) \|", tables, re.MULTILINE) for name in cell.split(", ")}
    assert names - {"Name", "---"} == set(get_patch_names())


def test_reasons_follow_calls_and_no_further():
    fit, predict = least_squares.OVERRIDES[1:3]
    assert "the penalised covariance matrix is singular" in reasons([fit.run])
    assert "the penalised covariance matrix is singular" not in reasons([predict.run])
    assert "positive=True is not supported" in reasons([fit.check])
