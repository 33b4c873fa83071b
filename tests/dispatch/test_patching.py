import inspect
import sys

import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.svm import SVC
from sklearn.utils import all_estimators

import sklearnex_uxl
from sklearnex_uxl import (
    accelerated,
    get_patch_names,
    is_patched_instance,
    patch_sklearn,
    profile,
    sklearn_is_patched,
    unpatch_sklearn,
)
from sklearnex_uxl.patching import families
from sklearnex_uxl.patching.catalogue import INDEX, NAMES
from sklearnex_uxl.stock.decorators import layers
from tests.fingerprints import catalogue
from tests.samples import blobs, targets

X = blobs()[0]


@pytest.fixture(autouse=True)
def _unpatched_afterwards():
    yield
    unpatch_sklearn()


def snapshot():
    """Every attribute of scikit-learn's modules and classes, and what their decorators hold."""
    modules = [module for name, module in sys.modules.items() if name.startswith(("sklearn.", "joblib."))]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    found = {}
    for owner in [*modules, *classes]:
        for name, value in list(vars(owner).items()):
            chain = layers(value) if hasattr(type(value), "__get__") else [value]
            found[owner, name] = [
                (id(each), id(each.__code__), list(vars(each))) if inspect.isfunction(each) else id(each)
                for each in chain
            ]
    return found


def test_unpatching_leaves_scikit_learn_exactly_as_it_was():
    all_estimators()
    with accelerated():
        pass
    before, finders = snapshot(), list(sys.meta_path)
    patch_sklearn()
    once = snapshot()
    patch_sklearn()
    assert snapshot() == once != before
    unpatch_sklearn()
    assert snapshot() == before
    assert sys.meta_path == finders


def test_the_catalogue_lists_every_override():
    assert INDEX.read_text() == catalogue.as_text(), "run `python -m tests.fingerprints`"


def test_every_family_fits_the_installed_scikit_learn():
    assert {name: families.problem(name) for name in NAMES} == dict.fromkeys(NAMES)


def test_patched_methods_keep_their_signature_and_documentation():
    def described():
        return [
            (inspect.signature(m), inspect.getfullargspec(m), inspect.getsource(m), m.__doc__, m.__qualname__)
            for m in (KMeans.predict, Ridge.fit, SVC.predict, SVC.predict_proba, SVC.fit)
        ]

    before = described()
    patch_sklearn()
    assert described() == before


def test_names_choose_what_is_accelerated(capsys):
    patch_sklearn(["ridge", "sklearn.svm.SVC"], preview=True)
    assert capsys.readouterr().err == "sklearnex-uxl is accelerating Ridge, SVC\n"
    assert [name for name, patched in sklearn_is_patched(return_map=True).items() if patched] == [
        "sklearn.linear_model.Ridge",
        "sklearn.svm.SVC",
    ]
    assert sklearn_is_patched("Ridge") and not sklearn_is_patched()
    assert (
        is_patched_instance(Ridge())
        and not is_patched_instance(LinearRegression())
        and not is_patched_instance(3)
    )
    with profile() as report:
        for model in (Ridge(), LinearRegression()):
            model.fit(X, targets(X)).predict(X)
    assert {call.estimator for call in report.calls} == {"Ridge"}
    unpatch_sklearn("Ridge")
    assert sklearn_is_patched("SVC") and not sklearn_is_patched("Ridge")


@pytest.mark.parametrize("function", [patch_sklearn, unpatch_sklearn, sklearn_is_patched])
@pytest.mark.parametrize("name", ["Ridgee", ["Ridge", 7]])
def test_an_unknown_name_lists_the_valid_ones(function, name):
    with pytest.raises(ValueError, match=", ".join(get_patch_names())):
        function(name)
    assert not sklearn_is_patched("Ridge")


def test_a_block_restores_what_was_patched_before_it():
    patch_sklearn("PCA", verbose=False)
    with accelerated():
        with accelerated():
            pass
        assert sklearn_is_patched()
    assert sklearn_is_patched("PCA") and not sklearn_is_patched("Ridge")


def test_the_public_names_are_the_documented_ones():
    assert all(callable(getattr(sklearnex_uxl, name)) for name in sklearnex_uxl.__all__)
    with pytest.raises(AttributeError):
        _ = sklearnex_uxl.patch
