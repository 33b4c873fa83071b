"""The suites' verdicts and pages, mostly from made-up measurements."""

import sys
import tomllib
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from benchmarks.__main__ import main, parse
from benchmarks.gpu.heavy import HEAVY
from benchmarks.reports import pages
from benchmarks.runner.jobs import Job
from benchmarks.runner.processes import EngineError, Program
from benchmarks.suites import gpu, growth, scripts, steps
from benchmarks.workload import CORE, CORE_WORKLOADS, Growth, Timing, supervised, workloads

STOCK = Program(12, 400, "AUC 0.7500 of 1000\n")
WITH_PEER = ["--peer", sys.executable]


@pytest.mark.parametrize(
    ("printed", "differs"),
    [
        ("AUC 0.7560 of 1009\n", False),
        ("AUC 0.7600 of 1000\n", True),
        ("AUC 0.7500 of 1011\n", True),
        ("AP 0.7500 of 1000\n", True),
        ("AUC nan of 1000\n", True),
        ("AUC 0.7500 of 1000\nmore\n", True),
        ("", True),
    ],
)
def test_printed_results_are_compared_with_stocks(printed, differs):
    assert any(scripts.differences(STOCK.printed, printed)) == differs


@pytest.mark.parametrize(
    ("seconds", "peak_mb", "faults"), [(4.4, 550, []), (4.5, 550, ["floor of 3"]), (4.4, 551, ["551 MB"])]
)
def test_a_script_is_held_to_its_floor_and_to_stocks_memory(seconds, peak_mb, faults):
    found = scripts.shortfalls({"stock": STOCK, "ours": Program(seconds, peak_mb, STOCK.printed)}, 3)
    assert all(fault in line for fault, line in zip(faults, found, strict=True))


def test_every_script_has_a_floor():
    floors = tomllib.loads((scripts.FOLDER / "floors.toml").read_text())
    assert {path.stem for path in scripts.FOLDER.glob("*.py")} == {*floors["scripts"], "public_data"}


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--check"], 1), (["--check", "-k", "tiny"], 0)])
def test_only_a_checked_run_of_all_scripts_needs_the_mean(tmp_path, monkeypatch, options, status):
    (tmp_path / "floors.toml").write_text("mean = 3\nscripts = { tiny = 1 }")
    monkeypatch.setattr(scripts, "FOLDER", tmp_path)
    monkeypatch.setattr(scripts, "run_program", lambda *_, **__: STOCK)
    assert main(["scripts", *options]) == status


def test_a_script_runs_as_stock_and_under_our_command_line(tmp_path, monkeypatch, capsys):
    (tmp_path / "floors.toml").write_text("mean = 0\nscripts = { tiny = 0 }")
    (tmp_path / "tiny.py").write_text("import sys; print('sklearnex_uxl' in sys.modules)")
    monkeypatch.setattr(scripts, "FOLDER", tmp_path)
    assert main(["scripts", "--rounds", "1", "--check"]) == 1
    assert "tiny: False -> True" in capsys.readouterr().out


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Runs a suite, and returns the files that it wrote."""
    monkeypatch.setattr(pages, "call_once", lambda *_: ["scikit-learn-intelex 2026"])
    monkeypatch.setattr(steps, "call_once", lambda *_: [1e9] * 5)

    def run(*arguments):
        main([*arguments, "--publish", str(tmp_path)])
        return {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}

    return run


def test_the_scripts_page(publish, monkeypatch):
    runs = {None: STOCK, "sklearnex_uxl": STOCK._replace(seconds=3), "sklearnex": Program(8, 500, "other\n")}
    monkeypatch.setattr(scripts, "run_program", lambda engine, *_, **__: runs[engine.patch])
    files = publish("scripts", *WITH_PEER)
    page = files["results-scripts.md"]
    assert "one DataFrame row at a time. | 12.0 | 4.00 | 1.50 | 400, 400, 500 | yes, no |" in page
    assert "python -m benchmarks scripts --peer .peer/bin/python --publish" in page
    assert "scikit-learn-intelex 2026" in page
    assert {"serving", "geometric mean"} <= set(
        ElementTree.fromstring(files["results-scripts.svg"]).itertext()
    )


def made_up_steps(engines, module, name):
    return {
        key: {
            "seconds": {"fit": 6 if key == "stock" else 2},
            "backends": {"fit": ["native"]},
            "needs": {"fit": None},
            "quality": 0.5,
            "peak_mb": 100,
        }
        for key in engines
    }


def test_each_page_of_steps_is_written_alone_and_has_no_empty_column(publish, monkeypatch):
    monkeypatch.setattr(steps, "measure", made_up_steps)
    files = publish("steps", "--others")
    assert set(files) == {"results-families.md"}
    assert "## Text\n" in files["results-families.md"]
    assert "| pca_wide.fit | 6 | 3.0 | native | 0.5, 0.5 | 100, 100 |" in files["results-families.md"]
    files = publish("steps", "--core", "--onedal", *WITH_PEER)
    assert "| pca_tall.fit | 6 | 3.0 | 3.0 | native |" in files["results-steps.md"]
    assert "pca_tall.fit" in ElementTree.fromstring(files["results-steps.svg"]).itertext()


def test_a_failed_workload_lets_the_others_run_but_stops_the_page(publish, monkeypatch, tmp_path, capsys):
    def measure(engines, module, name):
        if name == "pca_wide":
            raise EngineError("broken")
        return made_up_steps(engines, module, name)

    monkeypatch.setattr(steps, "measure", measure)
    with pytest.raises(SystemExit, match="These failed: pca_wide"):
        publish("steps", "--others")
    assert "pca_full.fit" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_a_family_without_a_count_of_its_work_has_no_limit():
    assert supervised(KernelRidge(), np.eye(3), np.ones(3), 1).needs("fit") is None


def test_core_other_and_large_workloads_make_up_the_whole():
    core, others, large = (
        set(steps.chosen(Job(parse(words.split())[1], 1)))
        for words in ("--core", "--others", "--others --large")
    )
    assert (len(CORE), core) == (38, CORE_WORKLOADS)
    assert large == workloads().keys() - core
    assert "sgd_ten_fortunes" in large - others


@pytest.mark.parametrize(
    ("large", "marks"),
    [
        ((20, 200, 125, True), ""),
        ((21, 200, 125, True), " STEEP"),
        ((20, 201, 125, True), " STEEP"),
        ((20, 200, 126, False), " STOCK HEAVY"),
    ],
)
def test_growths_marks(large, marks):
    usual = stock = growth.Measure(1, 10, 100, True)
    assert growth.judge(Growth("case", None, 10), usual, growth.Measure(*large), stock)[1] == marks


@pytest.mark.parametrize(
    ("name", "times", "goes_on"),
    [
        ("torch", [29], True),
        ("torch", [31], False),
        ("torch", [1, 0.1], False),
        ("torch", [0.1] * 3, True),
        ("stock", [0.1] * 3, False),
        ("stock", [4], False),
    ],
)
def test_a_gpus_first_run_is_not_its_last(name, times, goes_on):
    assert gpu.goes_on(name, {name: [{"fit": Timing(each, [], [])} for each in times]}) == goes_on


def test_a_gpu_is_held_to_its_targets():
    seconds = {"stock": 10, "host": 1, "torch": 1, "cupy": 1.05}
    (miss,) = gpu.misses("fit", HEAVY["boosting_900k"], seconds)
    assert miss == "fit is 9.52 times stock through cupy, and should be 10."
