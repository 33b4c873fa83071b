"""``--tune``, and what a saved table does to routing. No test here depends on a time."""

import json
import logging
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from sklearnex_uxl import accelerated, config_context, explain, profile
from sklearnex_uxl.backends.timings import Cell, Timings
from sklearnex_uxl.dispatch import threads, tuned
from sklearnex_uxl.operations.contract import Task
from sklearnex_uxl.plugin.tune import cases, command, measure
from tests.comparison import assert_same_model
from tests.subprocesses import in_fresh_python, python
from tests.system import CONFIG_VARIABLE

X = np.random.default_rng(0).poisson(2.0, (8192, 16)).astype(float)
Y = X[:, 0] - X[:, 1]


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.setenv(CONFIG_VARIABLE, str(tmp_path / "réglages here"))
    tuned.forget()
    yield
    tuned.forget()


def table(*rows_and_seconds, devices=None):
    cells = [Cell(("Ridge.fit",), "moments", "float64", rows, 16, times) for rows, times in rows_and_seconds]
    return Timings(cells, {**tuned.key(), "threads": threads.budget()}, devices or {})


def save(text):
    tuned.folder().mkdir(parents=True, exist_ok=True)
    tuned.path().write_bytes(text.encode() if isinstance(text, str) else text)
    tuned.forget()


def backend_for(rows=8192, **settings):
    with accelerated(), config_context(**settings):
        return explain(Ridge(), np.broadcast_to(0.0, (rows, 16)), Y).backend


@pytest.mark.parametrize(
    ("backend", "seconds"),
    [
        ("onedal", {"onedal": 1.09, "native": 1, "sklearn": 3}),
        ("native", {"onedal": 1.11, "native": 1, "sklearn": 3}),
        ("native", {"native": 1, "sklearn": 0.95}),
        ("sklearn", {"onedal": 1, "native": 1, "sklearn": 0.8}),
    ],
)
def test_a_call_goes_where_the_table_says(backend, seconds):
    save(table((8192, seconds)).text())
    with accelerated(), profile() as report:
        ours = Ridge().fit(X, Y)
    assert [call.backend for call in report.calls] == [backend] == [backend_for()]
    assert_same_model(ours, Ridge().fit(X, Y))
    assert backend_for(backend="native") == "native"


@pytest.mark.onedal
def test_a_time_holds_for_sizes_near_it_and_the_last_for_all_larger():
    save(table((4096, {"native": 2, "sklearn": 1}), (65_536, {"native": 2, "onedal": 1})).text())
    found = [backend_for(rows) for rows in (1500, 3000, 8000, 20_000, 40_000, 10**8)]
    assert found == ["native", "sklearn", "sklearn", "native", "onedal", "onedal"]


def test_a_table_for_many_more_threads_is_not_used():
    found = table((8192, {"native": 2, "sklearn": 1}))
    found.key["threads"] *= 2
    save(found.text())
    assert backend_for() != "sklearn"


def test_a_device_is_judged_against_the_host_while_it_is_the_same_card(monkeypatch):
    sizes = (4096, {"native": 1, "cuda:0": 2}), (65_536, {"native": 2, "cuda:0": 1})
    small, large = (
        Task("moments", rows, 16, "float64", "C", method="Ridge.fit", threads=9**9) for rows, _ in sizes
    )
    for card, expected in (
        ("H100", ["the host was faster when this call was timed", True]),
        ("A10", [False] * 2),
    ):
        save(table(*sizes, devices={"cuda:0": "H100"}).text())
        monkeypatch.setattr(tuned, "describe_device", lambda device, card=card: card)
        assert [tuned.verdict(task, "array_api", "cuda:0") for task in (small, large)] == expected


def edited(change):
    def spoil(text):
        change(found := json.loads(text))
        return json.dumps(found)

    return spoil


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "",
        lambda text: text[:-20],
        lambda text: b"\xff\x00\xfe" * 9,
        lambda text: "[]",
        lambda text: "[" * 100_000,
        edited(lambda found: found.update(format=2)),
        edited(lambda found: found.update(cells=[7])),
        edited(lambda found: found["key"].update(hardware="another")),
        edited(lambda found: found["key"].update({"scikit-learn": "0.1"})),
        edited(lambda found: found["key"].update(threads="many")),
        edited(lambda found: found["cells"][0].update(columns=0)),
        edited(lambda found: found["cells"][0].update(methods=[[]])),
        edited(lambda found: found["cells"][0]["seconds"].update(native="fast")),
        edited(lambda found: found["cells"][0]["seconds"].update(native=float("nan"))),
    ],
)
def test_a_damaged_or_foreign_table_is_ignored_with_one_line(spoil, caplog):
    usual = backend_for()
    save(spoil(table((8192, {"native": 2, "sklearn": 1})).text()))
    with caplog.at_level(logging.WARNING, "sklearnex_uxl"):
        assert backend_for() == backend_for() == usual != "sklearn"
    (line,) = caplog.messages
    assert "is ignored" in line and "\n" not in line and "is ignored" in command.status()


def test_a_table_that_an_editor_has_saved_is_read():
    save(b"\xef\xbb\xbf" + table((8192, {"native": 2, "sklearn": 1})).text().replace("\n", "\r\n").encode())
    assert backend_for() == "sklearn"


def test_tuning_times_every_case_saves_and_reports(monkeypatch, capsys):
    monkeypatch.setattr(cases, "VALUES", (2**17,))
    monkeypatch.setattr(cases, "WIDTHS", (64,))
    monkeypatch.setattr(measure, "_ENOUGH", 0)
    command.run()
    printed = capsys.readouterr()
    assert "Timing: 100%" in printed.err and f"choices changed. Saved {tuned.path()}" in printed.out
    found = tuned.saved()
    assert {cell.methods[0] for cell in found.cells} == {case.methods.split()[0] for case in cases.CASES}
    assert all({"native", "sklearn"} <= set(cell.seconds) for cell in found.cells)
    assert all(map(measure._override, {label for cell in found.cells for label in cell.methods}))
    assert list(tuned.folder().iterdir()) == [tuned.path()]


def test_only_a_choice_that_differs_is_reported():
    before = table((4096, {"native": 1, "onedal": 2}), (65_536, {"native": 1, "onedal": 2}))
    after = table((4096, {"native": 2, "onedal": 9}), (65_536, {"native": 0.002, "onedal": 0.001}))
    assert list(command.changes(before, after)) == [
        "Ridge.fit (moments), 65,536 x 16 float64: native -> onedal (native 2 ms, onedal 1 ms)"
    ]


# Windows cannot send Ctrl-C to one process alone, so this one raises it for itself once its input ends.
TUNE_UNTIL_TOLD = """
import os, runpy, signal, sys, threading
def interrupt():
    os.read(0, 1)
    signal.raise_signal(signal.SIGINT)
import sklearn.ensemble
threading.Thread(target=interrupt, daemon=True).start()
sys.argv[1:] = ["--tune"]
runpy.run_module("sklearnex_uxl", run_name="__main__")
"""


def test_an_interrupted_run_leaves_the_old_table_and_reset_removes_it():
    save(text := table((8192, {"native": 1})).text())
    with subprocess.Popen(
        [sys.executable, "-c", TUNE_UNTIL_TOLD], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stderr.read(7).strip() == b"Timing"
        process.stdin.close()
        assert b"unchanged" in process.stderr.read()
    assert process.returncode == 130 and tuned.path().read_text() == text
    assert list(tuned.folder().iterdir()) == [tuned.path()]
    assert f"Tuning table: {tuned.path()}" in python("-m", "sklearnex_uxl", "--info").stdout
    printed = python("-m", "sklearnex_uxl", "--tune", "reset", "--info").stdout
    assert "Removed" in printed and "Tuning table: built-in" in printed and not tuned.path().exists()


def test_a_folder_that_cannot_be_written_fails_before_any_timing():
    done = python("-m", "sklearnex_uxl", "--tune", status=1, **{CONFIG_VARIABLE: __file__})
    assert "unchanged" in done.stderr and "Timing" not in done.stderr


@pytest.mark.onedal
@in_fresh_python()
def test_onedal_is_loaded_only_by_a_call_that_goes_to_it():
    def is_loaded():
        with open("/proc/self/maps") as maps:
            return "libonedal" in maps.read()

    for seconds, expected in ({"native": 1, "onedal": 2}, False), ({"native": 2, "onedal": 1}, True):
        save(table((8192, seconds)).text())
        with accelerated():
            Ridge().fit(X, Y).predict(X)
        assert is_loaded() == expected
