"""The sweep's coverage and its verdicts, with engines that answer from a table."""

import pytest

from benchmarks.sweep.cells import Cell
from benchmarks.sweep.verdict import judge
from benchmarks.workload import sweeps
from sklearnex_uxl import get_patch_names
from sklearnex_uxl._dispatch.catalogue import names_for

CELL = Cell("Ridge", "fit", 100, 2, "float64", "C", "one")


class Table:
    def __init__(self, times, peer_answer=1.0, megabytes=100):
        self.megabytes = {"ours": megabytes}
        self.attributes, self.backend, self.unpatched = {}, "native", None
        self.pythons = dict.fromkeys(times)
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


def test_every_accelerated_name_is_swept():
    swept = {names_for(sweep.subject or sweep.make())[0] for sweep in sweeps()}
    assert swept == set(get_patch_names())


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
