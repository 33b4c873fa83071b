"""A release that changed something private: that estimator stays stock and says why, and the others gain.

Each case edits a copy of scikit-learn's source as such a release would, so stock itself keeps working.
"""

import ast
import json
import re
import shutil
from pathlib import Path

import pytest
import sklearn

from sklearnex_uxl import _stock
from sklearnex_uxl._dispatch.catalogue import FAMILIES, NAMES
from sklearnex_uxl._stock import needs
from tests.subprocesses import python

PROGRAM = """
import json, logging, pickle, warnings
import numpy as np
from sklearn.svm import SVC
from sklearn.utils import all_estimators
from sklearnex_uxl import config_context, explain, patch_sklearn, profile, sklearn_is_patched
from tests.samples import blobs

warnings.simplefilter("ignore")
logging.basicConfig(format="%(message)s")
X, y = blobs(60)
kinds = dict(all_estimators())
models = {name: kinds[name]() for name in WATCHED}
models["probabilities"] = SVC(probability=True)
for model in models.values():
    small = {"random_state": 0, "n_estimators": 3, "max_depth": 1, "perplexity": 5, "max_iter": 250}
    model.set_params(**{key: value for key, value in small.items() if key in model.get_params()})

def fitted(model):
    model = pickle.loads(pickle.dumps(model)).fit(X, y)
    return (model.predict(X) if hasattr(model, "predict") else next(
        getattr(model, name) for name in ("embedding_", "labels_", "components_") if hasattr(model, name)
    )).tolist()

stock = {name: fitted(model) for name, model in models.items()}
patch_sklearn(verbose=False)
found = {"patched": sklearn_is_patched(return_map=True)}
for name, model in models.items():
    with config_context(policy="always"), profile() as report:
        same = np.allclose(fitted(model), stock[name], rtol=1e-12, atol=0)
        explained = explain(model, X, y).reason
    fit = next((c for c in report.calls if (c.estimator, c.method) == (type(model).__name__, "fit")), None)
    found[name] = {"same": same, "explained": explained, "backend": fit and fit.backend}
    found[name]["reason"] = fit and fit.reason
print(json.dumps(found))
"""

# By estimator: the file, the edit, the reason, and the names that go with it.
CHANGES = {
    # A seam is renamed, removed, given another parameter, or has its parameters reordered.
    "TSNE": ("manifold/_t_sne.py", r"\b_gradient_descent\b", "_descend", "has no _gradient_descent", ()),
    "HDBSCAN": (
        "cluster/_hdbscan/hdbscan.py",
        r"(?s)def _hdbscan_brute\(.*?(?=^def )",
        "",
        "has no _hdbscan_brute",
        (),
    ),
    "IsolationForest": (
        "ensemble/_iforest.py",
        r"(def _compute_score_samples\(self, X, subsample_features)",
        r"\1, novel=None",
        "changed the parameters of IsolationForest._compute_score_samples",
        (),
    ),
    "GradientBoostingRegressor": (
        "ensemble/_gb.py",
        r"(_fit_stage\(\s+(?:self,\s+)?)i,(\s+)X,",
        r"\1X,\2i,",
        "changed the parameters of BaseGradientBoosting._fit_stage",
        ("GradientBoostingClassifier",),
    ),
    # A public method gains a parameter.
    "Ridge": (
        "linear_model/_ridge.py",
        r'(def fit\(self, X, y, sample_weight=None)(\):\s+"""Fit Ridge regression)',
        r"\1, novel=None\2",
        "changed the parameters of Ridge.fit",
        (),
    ),
    # A private name that we import, a method that we call, or a step that we bypass, vanishes.
    "PCA": (
        "decomposition/_pca.py",
        r"\b_infer_dimension\b",
        "_rank",
        "_infer_dimension",
        ("IncrementalPCA",),
    ),
    "KMeans": (
        "cluster/_kmeans.py",
        r"\b_validate_center_shape\b",
        "_check_centers",
        "has no KMeans._validate_center_shape",
        (),
    ),
    "GaussianMixture": ("mixture/*.py", r"\b_m_step\b", "_maximize", "has no GaussianMixture._m_step", ()),
    # A private function that we call gains a parameter.
    "RandomForestRegressor": (
        "ensemble/_forest.py",
        r"\b_generate_sample_indices\(",
        "_generate_sample_indices(novel, ",
        "changed the parameters of _generate_sample_indices",
        ("RandomForestClassifier", "ExtraTreesClassifier", "ExtraTreesRegressor"),
    ),
}
UNCHANGED = ("LinearRegression", "DBSCAN", "DecisionTreeRegressor", "SVC", "KNeighborsClassifier")


def release(folder, *edits):
    """A scikit-learn in `folder`, made of links to the installed one's files apart from the edited ones."""
    installed = Path(sklearn.__file__).parent
    skipped = shutil.ignore_patterns("tests")
    shutil.copytree(
        installed, folder / "sklearn", ignore=skipped, copy_function=lambda a, b: Path(b).symlink_to(a)
    )
    for libraries in installed.parent.glob("scikit_learn.libs"):
        (folder / libraries.name).symlink_to(libraries)
    for files, pattern, replacement in edits:
        count = 0
        for path in (folder / "sklearn").glob(files):
            text, found = re.subn(pattern, replacement, path.read_text(), flags=re.MULTILINE)
            path.unlink()
            path.write_text(text)
            count += found
        assert count, f"{pattern} is not in {files}"
    return folder


def observe(folder, watched):
    done = python("-B", "-c", f"WATCHED = {watched!r}\n{PROGRAM}", PYTHONPATH=str(folder))
    return json.loads(done.stdout), done.stderr


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    folder = release(
        tmp_path_factory.mktemp("release"),
        *(change[:3] for change in CHANGES.values()),
        ("ensemble/_forest.py", r"^import threading$", "import threading\nnovel = None"),
        ("calibration.py", r"\b_sigmoid_calibration\b", "_fit_sigmoid"),
    )
    return observe(folder, [*CHANGES, *UNCHANGED])


@pytest.mark.parametrize("name", CHANGES)
def test_the_estimator_stays_stock_and_says_why(observed, name):
    (found, log), reason = observed, CHANGES[name][3]
    assert found[name]["same"]
    assert reason in found[name]["explained"]
    assert f"{name} stays stock: {found[name]['explained']}" in log
    # A family that could not be imported has no wrapper to make a record.
    if name != "PCA":
        assert (found[name]["backend"], found[name]["reason"]) == ("sklearn", found[name]["explained"])


def test_the_others_are_still_accelerated(observed):
    found, _ = observed
    lost = {*CHANGES, *(name for change in CHANGES.values() for name in change[4])}
    assert {name for name in NAMES if not found["patched"][name]} == lost
    assert {found[name]["backend"] for name in UNCHANGED} == {"native"}


def test_a_step_that_only_some_calls_need_leaves_only_those_stock(observed):
    found, _ = observed
    assert found["probabilities"]["same"] and found["probabilities"]["backend"] == "sklearn"
    assert found["probabilities"]["reason"] == "this scikit-learn has no _sigmoid_calibration"


def test_a_change_that_every_family_meets_leaves_them_all_stock(tmp_path):
    folder = release(tmp_path, ("**/*.py", r"\b_check_sample_weight\b", "_check_weights_of_rows"))
    found, log = observe(folder, ["Ridge", "RandomForestRegressor"])
    assert not any(found["patched"].values())
    assert found["Ridge"]["same"] and "_check_sample_weight" in found["Ridge"]["explained"]
    assert "damaged" not in log


def test_the_needs_name_families_and_are_met():
    assert {module.removesuffix(".platt") for module in needs.NEEDS} <= {each.module for each in FAMILIES}
    assert {needs.unmet(module) for module in needs.NEEDS} == {None}


def _private_calls(path):
    tree = ast.parse(path.read_text())
    imported = {
        alias.asname or alias.name: alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sklearn.")
        for alias in node.names
    }
    yield from (name for alias, name in imported.items() if alias != name)  # passed on to the estimators
    for call in (node.func for node in ast.walk(tree) if isinstance(node, ast.Call)):
        yield getattr(call, "attr", None) or imported.get(getattr(call, "id", None), "")


def test_every_private_function_that_is_called_is_listed():
    called = {name for path in Path(_stock.__file__).parent.glob("*.py") for name in _private_calls(path)}
    listed = " ".join(need for group in (needs._EVERY_FAMILY, *needs.NEEDS.values()) for need in group)
    assert {name for name in called if re.match("_[a-z]", name) and name not in listed} == set()
