"""Turns, processes, the axes of threads and devices, and kept results."""

import os
import sys
import time
from types import SimpleNamespace

import joblib
import pytest
from threadpoolctl import threadpool_info

from benchmarks.__main__ import main, parse
from benchmarks.runner.engines import OURS, Engine
from benchmarks.runner.jobs import Job
from benchmarks.runner.machine import cores
from benchmarks.runner.processes import EngineError, EngineTimeout, Worker, call_once, run_program
from benchmarks.runner.timing import best_time, in_turns, timed
from benchmarks.suites import overhead
from sklearnex_uxl import get_config, sklearn_is_patched


def test_engines_take_turns_until_each_has_had_enough():
    order = []
    runs = {name: lambda name=name: order.append(name) or len(order) for name in "ab"}
    results = in_turns(runs, 4, lambda name, results: name == "b" or len(results["a"]) < 2)
    assert "".join(order) == "ababbb"
    assert results == {"a": [1, 3], "b": [2, 4, 5, 6]}


@pytest.mark.parametrize(("limits", "calls"), [((5,), 5), ((5, 0), 1), ((5, 0, 2), 2)])
def test_a_call_is_repeated_within_its_limits(limits, calls):
    made = []
    best_time(lambda: made.append(1), *limits)
    assert len(made) == calls


def test_the_gpu_is_waited_for_before_the_clock_stops(monkeypatch):
    events = []
    cuda = SimpleNamespace(is_initialized=lambda: True, synchronize=lambda: events.append("wait"))
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    monkeypatch.setattr(
        "benchmarks.runner.timing.time", SimpleNamespace(perf_counter=lambda: events.append("clock") or 0)
    )
    timed(lambda: events.append("call"))
    assert events == ["clock", "call", "wait", "clock"]


def test_one_thread_limits_every_pool():
    before = cores()
    with Worker(Engine(threads=1)) as worker:
        assert worker.call(joblib.cpu_count) == 1
        worker.call(exec, "import sklearn.cluster")
        assert {pool["num_threads"] for pool in worker.call(threadpool_info)} == {1}
    assert run_program(Engine(threads=1), "-c", "import os; print(len(os.sched_getaffinity(0)))")[2] == "1\n"
    assert cores() == before


def test_a_worker_has_its_engines_patch_and_settings():
    with Worker(Engine(patch=OURS, backend="blas", device="cpu")) as worker:
        assert worker.call(sklearn_is_patched)
        assert worker.call(get_config).items() >= {"backend": "blas", "target_offload": "cpu"}.items()


def test_an_engine_is_applied_for_a_block_alone():
    before = get_config(), sklearn_is_patched()
    with Engine(patch=OURS, threads=1, policy="always").applied():
        assert (get_config()["policy"], sklearn_is_patched()) == ("always", True)
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert (get_config(), sklearn_is_patched()) == before


def test_a_workers_failures_are_reported_and_it_is_ended():
    with Worker(Engine()) as worker:
        process = worker.call(os.getpid)
        with pytest.raises(EngineError, match="ValueError: invalid literal"):
            worker.call(int, "x")
        with pytest.raises(EngineTimeout):
            worker.call(time.sleep, 600, patience=0)
    assert not os.path.exists(f"/proc/{process}")
    with pytest.raises(EngineError, match="ended with status 3"):
        call_once(Engine(), os._exit, 3)


def test_a_program_runs_without_blas_handicaps_and_its_failure_is_shown(monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    assert run_program(Engine(), "-c", "import os; print(os.getenv('OPENBLAS_CORETYPE'))").printed == "None\n"
    with pytest.raises(EngineError, match="ZeroDivisionError"):
        run_program(Engine(), "-c", "1 / 0")


def test_a_kept_result_is_reused_only_at_the_same_threads_and_device(tmp_path):
    options = parse(["scripts", "--keep", str(tmp_path)])[1]
    jobs = Job(options, 1), Job(options, 1, "cpu"), Job(options, 2), Job(options, 1, "cuda:0")
    assert [job.kept("a b.c", lambda at=at: at) for at, job in enumerate(jobs)] == [0, 0, 2, 3]


def test_a_suite_runs_at_each_point_of_the_axes(monkeypatch):
    seen = []
    monkeypatch.setattr("benchmarks.suites.scripts.run", lambda job: seen.append(job.engines()) or [])
    assert main(["scripts", "--threads", "1", "all", "--device", "cpu", "cuda:0"]) == 0
    points = [(threads, device) for threads in (1, cores()) for device in ("cpu", "cuda:0")]
    assert [(each["ours"].threads, each["ours"].device) for each in seen] == points
    assert [each["stock"] for each in seen] == [Engine(threads=threads) for threads, _ in points]


@pytest.mark.parametrize(
    "arguments",
    ["nothing", "scripts --threads 0", "scripts --peer /none", "steps -k pca --publish", "overhead --peer x"],
)
def test_bad_options_are_refused(arguments):
    with pytest.raises(SystemExit, match="2"):
        parse(arguments.split())


def test_a_word_that_matches_nothing_lists_the_names():
    with pytest.raises(SystemExit, match=r"The names are: .*Ridge\.fit"):
        list(overhead.run(Job(parse(["overhead", "-k", "nothing"])[1], 1)))
