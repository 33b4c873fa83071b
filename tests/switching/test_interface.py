"""What scikit-learn-intelex's manual shows, with only the package's name changed."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from sklearnex_uxl import accelerated, config_context, profile, sklearn_is_patched
from tests.plugin.environment import Environment
from tests.samples import blobs
from tests.subprocesses import ROOT, in_fresh_python, python, run

X, LABELS = blobs()
FIT = "import numpy as np; from sklearnex_uxl.linear_model import Ridge; Ridge().fit(np.eye(3), [1, 2, 3])"


@pytest.mark.x86_64("scikit-learn-intelex")
def test_a_script_gives_the_same_results_under_either_name():
    script = Path(__file__).with_name("script.py").read_text()
    theirs = json.loads(run(ROOT / ".peer/bin/python", "-c", script).stdout)
    ours = json.loads(python("-c", script.replace("sklearnex", "sklearnex_uxl")).stdout)
    assert ours.keys() == theirs.keys()
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-6, atol=1e-9, err_msg=name)


def test_the_map_has_dotted_names_and_finds_any_spelling():
    with accelerated():
        found = sklearn_is_patched(return_map=True)
    assert {"sklearn.svm.SVC", "sklearn.metrics.pairwise.rbf_kernel"} <= set(found)
    assert found["PCA"] and found.get("pca") and "Ridge" in found and "Pipeline" not in found
    assert sklearn_is_patched(["pca"], return_map=True) == {"pca": False}


@in_fresh_python()
def test_the_patch_map_holds_each_name_and_its_two_forms():
    from sklearnex_uxl import get_patch_map, get_patch_names

    found = get_patch_map()
    assert [entry[1] for entry in found.values()] == get_patch_names()
    for place, (module, name, ours, stock) in found.items():
        assert place == f"{module.__name__}.{name}" and getattr(module, name) is stock
        assert issubclass(ours, stock) if isinstance(stock, type) else stock in (ours, ours.__wrapped__)
    assert not any(sklearn_is_patched(return_map=True).values())


def test_forbidding_stock_takes_small_calls_and_raises_for_others():
    with accelerated(), config_context(allow_sklearn_after_onedal=False), profile() as report:
        Ridge().fit(X[:20], LABELS[:20])
        with pytest.raises(RuntimeError, match=r"allow_sklearn_after_onedal is off.*arpack"):
            PCA(2, svd_solver="arpack").fit(X)
    assert report.calls[0].backend == "native"


@pytest.mark.parametrize(
    ("level", "printed"), [("INFO", "Ridge.fit: stock"), ("debug", "Ridge.fit: stock"), ("loud", "must be a")]
)
def test_the_verbose_variable_prints_each_call(level, printed):
    assert python("-c", FIT, SKLEARNEX_VERBOSE=level).stderr.count(printed) == 1


def test_the_glob_command_sets_auto_loading(tmp_path):
    environment = Environment(tmp_path / "environment")

    def glob(*words, **options):
        return environment.python("-m", "sklearnex_uxl.glob", *words, **options)

    assert glob("patch_sklearn").stdout == "Auto-loading is on.\n"
    assert not glob("patch_sklearn", "-a", "sklearn.decomposition.PCA", "svc", "-nv").stdout
    assert environment.accelerates() == ["PCA"]
    assert "is not accelerated" in glob("patch_sklearn", "-a", "Pipeline", status=1).stderr
    glob("unpatch_sklearn")
    assert not environment.loads_us()
