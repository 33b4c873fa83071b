"""A release that changed something: that estimator stays stock and says why, and the others gain.

Each case edits a copy of scikit-learn's source as such a release would, so stock itself keeps working.
"""

import ast
import json
import re
import shutil
from pathlib import Path

import pytest
import sklearn

from sklearnex_uxl import stock
from sklearnex_uxl.patching.catalogue import AUXILIARY, NAMES
from sklearnex_uxl.stock.fingerprints import source, table
from sklearnex_uxl.stock.version import RELEASE
from tests.fingerprints import tables
from tests.subprocesses import python
from tests.versions.matrix import VERSIONS

PROGRAM = """
import json, logging, pickle, warnings
import numpy as np
from sklearn.utils import all_estimators
from sklearnex_uxl import config_context, explain, patch_sklearn, profile, sklearn_is_patched
from tests.samples import blobs

warnings.simplefilter("ignore")
logging.basicConfig(format="%(message)s")
X, y = blobs(60)
kinds = dict(all_estimators())
models = {name: kinds[name]() for name in WATCHED}
for model in models.values():
    small = {"random_state": 0, "n_estimators": 3, "max_depth": 1, "perplexity": 5, "max_iter": 250}
    model.set_params(**{key: value for key, value in small.items() if key in model.get_params()})

def fitted(model):
    model = pickle.loads(pickle.dumps(model)).fit(X, y)
    return (model.predict(X) if hasattr(model, "predict") else next(
        getattr(model, name) for name in ("embedding_", "labels_", "components_", "covariance_")
        if hasattr(model, name)
    )).tolist()

stock = {name: fitted(model) for name, model in models.items()}
patch_sklearn(verbose=False)
import sklearnex_uxl
found = {"patched": sklearn_is_patched(sklearnex_uxl.get_patch_names(), return_map=True)}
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
        r"(def _compute_chunked_score_samples\(self, X)",
        r"\1, novel=None",
        "changed IsolationForest._compute_chunked_score_samples",
        (),
    ),
    "GradientBoostingRegressor": (
        "ensemble/_gb.py",
        r"(_fit_stage\(\s+(?:self,\s+)?)i,(\s+)X,",
        r"\1X,\2i,",
        "changed BaseGradientBoosting._fit_stage",
        ("GradientBoostingClassifier",),
    ),
    # A public method gains a parameter.
    "Ridge": (
        "linear_model/_ridge.py",
        r'(def fit\(self, X, y, sample_weight=None)(\):\s+"""Fit Ridge regression)',
        r"\1, novel=None\2",
        "changed Ridge.fit",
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
        "has no _BaseKMeans._validate_center_shape",
        ("MiniBatchKMeans",),
    ),
    "GaussianMixture": (
        "mixture/*.py",
        r"\b_m_step\b",
        "_maximize",
        "has no GaussianMixture._m_step",
        ("BayesianGaussianMixture",),
    ),
    # A private function that we call gains a parameter.
    "RandomForestRegressor": (
        "ensemble/_forest.py",
        r"\b_generate_sample_indices\(",
        "_generate_sample_indices(novel, ",
        "changed _generate_sample_indices",
        ("RandomForestClassifier", "ExtraTreesClassifier", "ExtraTreesRegressor"),
    ),
    # Names and parameters stay, but there is a new attribute, parameter or option value, or other arithmetic.
    "DBSCAN": (
        "cluster/_dbscan.py",
        r"^        self.labels_ = labels$",
        r"\g<0>\n        self.n_clusters_ = labels.max() + 1",
        "changed DBSCAN.fit",
        (),
    ),
    "TruncatedSVD": (
        "decomposition/_truncated_svd.py",
        r"^        tol=0.0,\n    \):$",
        "        tol=0.0,\n        novel=None,\n    ):\n        self.novel = novel",
        "changed TruncatedSVD.__init__",
        (),
    ),
    "NuSVR": (
        "svm/_classes.py",
        r'^    _impl = "nu_svr"$',
        r"\g<0>\n    _parameter_constraints = {}",
        "changed NuSVR._parameter_constraints",
        (),
    ),
    "OAS": (
        "covariance/_shrunk_covariance.py",
        r"alpha \+ mu_squared",
        "mu_squared + alpha",
        "changed _oas",
        (),
    ),
    "Lasso": (
        "linear_model/_cd_fast.pyx",
        r"\Z",
        "NOVEL = 1",
        "changed linear_model/_cd_fast.pyx",
        # Since 1.10 one of the logistic solvers uses it too.
        (
            "ElasticNet",
            "LassoCV",
            "ElasticNetCV",
            *("LogisticRegression", "LogisticRegressionCV") * (RELEASE >= (1, 10)),
        ),
    ),
}
# These change nothing: a later version number, comments, docstrings and layout, and code that is not reached.
HARMLESS = (
    ("__init__.py", r'^__version__ = "[\d.]+', r"\g<0>.post1"),
    ("utils/validation.py", r"^def ", "# A comment.\n\ndef  "),
    ("linear_model/_base.py", r"Fit linear model\.", "Fit the linear model."),
    ("tree/_splitter.pyx", r"^cdef class .*$", r"\g<0>  # a comment"),
    ("svm/src/libsvm/svm.cpp", r"\Z", "/* a comment */"),
    ("neighbors/_base.py", r"\Z", "def novel(): pass"),
)
UNCHANGED = ("LinearRegression", "DecisionTreeRegressor", "SVC", "KNeighborsClassifier")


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
        *HARMLESS,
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


def test_a_change_that_every_model_meets_leaves_them_all_stock(tmp_path):
    folder = release(tmp_path, ("**/*.py", r"\b_assert_all_finite\b", "_require_finite"))
    found, log = observe(folder, ["Ridge", "RandomForestRegressor"])
    assert {name for name, is_patched in found["patched"].items() if is_patched} <= AUXILIARY
    assert found["Ridge"]["same"] and "_assert_all_finite" in found["Ridge"]["explained"]
    assert "damaged" not in log


def test_an_installation_without_sources_is_known_by_its_version(tmp_path):
    folder = release(tmp_path)
    for path in folder.rglob("*.pyx"):
        path.unlink()
    assert observe(folder, ["DecisionTreeRegressor"])[0]["DecisionTreeRegressor"]["backend"] == "native"


@pytest.mark.parametrize(
    ("version", "nearest"),
    [("1.7.1", "1.7.1"), ("1.7.9", "1.7.2"), ("1.8.dev0", "1.8.0"), ("2.0", VERSIONS[-1])],
)
def test_a_release_is_compared_with_the_newest_one_before_it(monkeypatch, version, nearest):
    monkeypatch.setattr(sklearn, "__version__", version)
    assert table.load.__wrapped__()["release"] == nearest


def test_the_stored_fingerprints_are_those_of_this_release():
    """If this fails after an override has changed, run `make fingerprints`."""
    stored = (table.FOLDER / f"{sklearn.__version__}.json").read_text()
    assert tables.as_text(tables.installed()).splitlines() == stored.splitlines()


def test_every_release_has_fingerprints_of_every_method():
    methods = {
        path.stem: json.loads(path.read_text())["methods"].keys() for path in table.FOLDER.glob("*.json")
    }
    assert methods.keys() == set(VERSIONS)
    assert len({frozenset(each - {"_unique_kwargs"}) for each in methods.values()}) == 1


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


def test_every_private_function_that_is_called_has_a_fingerprint():
    called = {name for path in Path(stock.__file__).parent.glob("*.py") for name in _private_calls(path)}
    listed = {name.rpartition(".")[2] for names in table.load()["definitions"].values() for name in names}
    listed |= {name for names in table.load()["bindings"].values() for name in names}
    compiled = "".join((source.ROOT / file).read_text() for file in table.load()["files"] if ".pyx" in file)
    listed |= set(re.findall(r"def (?:\w+ )?(\w+)\(", compiled))
    assert {name for name in called if re.match("_[a-z]", name) and name not in listed} == {
        "_getframe",
        "_validate_params",
    }
