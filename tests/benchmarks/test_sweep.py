"""The sweep's coverage and its verdicts, with engines that answer from a table."""

import contextlib

import numpy as np
import pytest

from benchmarks.__main__ import parse
from benchmarks.sweep.axes import COUNTS
from benchmarks.sweep.cells import LAYOUTS, Cell, call_of
from benchmarks.sweep.data import KINDS, SENTINEL, labelled_rows
from benchmarks.sweep.grid import series_of
from benchmarks.sweep.verdict import judge
from benchmarks.workload import sweeps
from sklearnex_uxl import get_patch_names
from sklearnex_uxl.patching.catalogue import AUXILIARY, names_for

CELL = Cell("Ridge", "fit", 100, 2, "float64", "C", 1)


class Table:
    def __init__(self, times, peer_answer=1.0, megabytes=100):
        self.megabytes = {"ours": megabytes}
        self.attributes, self.backend, self.unpatched = {}, "native", None
        self.engines = dict.fromkeys(times)
        self.times, self.answers = times, {"peer": peer_answer}

    def ask(self, engine, cell, answer=False, patch="on"):
        if patch == "off":
            return {"seconds": self.unpatched}
        if answer:
            return {"answer": [self.answers.get(engine, 1.0)], "attributes": self.attributes.get(engine, [])}
        seconds = self.times[engine].pop(0) if len(self.times[engine]) > 1 else self.times[engine][0]
        if seconds is None:
            return {"error": "refused"}
        return {"seconds": seconds, "backend": self.backend, "megabytes": self.megabytes.get(engine, 100)}


def test_every_model_is_swept():
    swept = {names_for(sweep.subject or sweep.make())[0] for sweep in sweeps()}
    assert swept | AUXILIARY == set(get_patch_names())


@pytest.mark.parametrize(
    ("times", "peer_answer", "fault"),
    [
        ({"stock": [1], "ours": [1.1], "peer": [1]}, 1, ""),
        ({"stock": [1], "ours": [1.2], "peer": [None]}, 1, "SLOWER"),
        ({"stock": [1], "ours": [3, 2, 1], "peer": [1]}, 1, ""),
        ({"stock": [1], "ours": [0.5], "peer": [0.1]}, 1, "BEHIND"),
        ({"stock": [1], "ours": [0.5], "peer": [0.1]}, 1.01, ""),
        ({"stock": [1], "ours": [2], "peer": [0.1]}, 1.01, "SLOWER"),
        ({"stock": [1], "ours": [None]}, 1, "ERROR"),
    ],
)
def test_a_verdict(times, peer_answer, fault):
    verdict = judge(Table(times, peer_answer), CELL)
    assert verdict.fault == fault
    assert ("off stock's by 0.01" in verdict.remark) == (peer_answer != 1)


@pytest.mark.parametrize(("megabytes", "fault"), [(124, ""), (126, "HEAVY")])
def test_memory_is_held_to_stocks(megabytes, fault):
    assert judge(Table({"stock": [1], "ours": [1]}, megabytes=megabytes), CELL).fault == fault


def test_a_model_that_lacks_stocks_attributes_is_no_rival():
    table = Table({"stock": [1], "ours": [0.5], "peer": [0.1]})
    table.attributes = {"stock": ["coef_", "rank_"], "peer": ["coef_"]}
    assert judge(table, CELL)[2:] == ("", "the peer's model lacks rank_")


@pytest.mark.parametrize(("unpatched", "fault"), [(2, ""), (1, "SLOWER")])
def test_a_declined_call_is_judged_within_one_process(unpatched, fault):
    table = Table({"stock": [1], "ours": [2]})
    table.backend, table.unpatched = "sklearn", unpatched
    assert judge(table, CELL).fault == fault


def cells_of(arguments):
    return [cell for series in series_of(parse(["sweep", *arguments.split()])[1]) for cell in series]


@pytest.mark.parametrize(
    ("name", "axes"),
    [
        ("SVC(probability)", {"classes"}),
        ("KMeans", {"classes"}),
        ("KMeans(100)", set()),
        ("GaussianMixture(full)", {"classes"}),
        ("KNeighborsClassifier", {"classes", "neighbours"}),
        ("KNeighborsRegressor", {"targets", "neighbours"}),
        ("RadiusNeighborsRegressor", {"targets"}),
        ("HDBSCAN", {"neighbours"}),
        ("Ridge", {"targets"}),
        ("SVR", set()),
        ("PCA", set()),
        ("roc_auc_score", set()),
    ],
)
def test_a_share_has_every_value_of_the_axes_that_apply(name, axes):
    cells = [cell for cell in cells_of(f"-k {name}. --share 8") if cell.name == name]
    assert {cell.data for cell in cells} == set(KINDS)
    assert {cell.layout for cell in cells} == set(LAYOUTS)
    for axis, counts in COUNTS.items():
        assert {getattr(cell, axis) for cell in cells} == (set(counts) if axis in axes else {0})


def test_a_cell_is_fitted_and_shown_with_its_counts():
    def fitted(name, **counts):
        return call_of(CELL._replace(name=name, **counts), contextlib.nullcontext)()

    assert fitted("Ridge", targets=4).coef_.shape == (4, 2)
    assert len(fitted("KMeans", classes=5).cluster_centers_) == 5
    model = fitted("KNeighborsClassifier", classes=7, neighbours=9)
    assert (len(model.classes_), model.n_neighbors) == (7, 9)
    assert "dummies targets=4" in str(CELL._replace(data="dummies", targets=4))


def test_each_kind_of_data_is_what_it_says():
    X, labels = zip(*(labelled_rows(kind, 1_000, 10, 4, 0) for kind in KINDS), strict=True)
    normal, duplicates, dummies, sentinels, _ = X
    assert [len(np.unique(each, axis=0)) for each in (normal, duplicates)] == [1_000, 50]
    assert set(dummies.flat) == {0, 1}
    assert set(dummies.sum(axis=1)) == {2}
    assert 0 < (sentinels == SENTINEL).mean() < 0.05
    assert (np.diff(labels[-1]) >= 0).all()
