"""The profile: its totals, their order, JSON, and its memory."""

import asyncio
import json

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from sklearnex_uxl import accelerated, profile
from sklearnex_uxl.dispatch.profile import MOST_CALLS, MOST_ROWS, Record, publish


def taken(estimator, seconds):
    return Record(estimator, "fit", "native", "cpu", seconds, None)


def left(estimator, seconds, reason):
    return Record(estimator, "fit", "sklearn", "cpu", seconds, reason)


def report_of(records):
    with profile() as report:
        for record in records:
            publish(record)
    return report


def test_the_totals_have_the_costliest_fallback_first():
    records = [taken("PCA", 1), left("SVC", 3, "once"), taken("KMeans", 9), *[left("Ridge", 2, "twice")] * 2]
    report = report_of(records)
    assert [tuple(total.values()) for total in json.loads(report.to_json())["totals"]] == [
        ("Ridge", "fit", "sklearn", "cpu", 2, 4, "twice"),
        ("SVC", "fit", "sklearn", "cpu", 1, 3, "once"),
        ("KMeans", "fit", "native", "cpu", 1, 9, None),
        ("PCA", "fit", "native", "cpu", 1, 1, None),
    ]
    assert str(report).endswith("Accelerated 2 of 5 intercepted calls.")


def test_an_empty_report_says_whether_anything_is_patched():
    assert "Nothing is patched. Call patch_sklearn()" in str(report_of([]))
    with accelerated():
        report = report_of([])
    assert str(report).endswith("No call was intercepted.")
    assert [json.loads(report.to_json())[key] for key in ("totals", "calls", "tree")] == [[], [], []]


def test_json_holds_the_totals_and_the_calls_of_real_fits():
    X = np.random.default_rng(0).normal(size=(50_000, 20))
    with accelerated(), profile() as report:
        for rows in len(X), len(X), 9:
            Ridge().fit(X[:rows], X[:rows, 0])
    loaded = json.loads(report.to_json())
    assert [Record(**call) for call in loaded["calls"]] == report.calls
    small, large = loaded["totals"]
    assert (small["calls"], small["backend"], small["reason"]) == (1, "sklearn", report.calls[2].reason)
    assert (large["estimator"], large["method"], large["calls"], large["reason"]) == ("Ridge", "fit", 2, None)
    assert large["seconds"] == pytest.approx(report.calls[0].seconds + report.calls[1].seconds)


def test_memory_is_bounded_and_the_totals_still_count_every_call():
    count = 3 * MOST_CALLS
    report = report_of(left("Ridge", 1, f"reason {number}") for number in range(count))
    assert [call.reason for call in report.calls] == [f"reason {n}" for n in range(count - MOST_CALLS, count)]
    totals = json.loads(report.to_json())["totals"]
    assert len(totals) == MOST_ROWS + 1
    assert sum(total["calls"] for total in totals) == sum(total["seconds"] for total in totals) == count


def test_overlapping_blocks_in_coroutines_each_keep_their_calls():
    async def request(name, pauses):
        with profile() as report:
            for _ in range(pauses):
                await asyncio.sleep(0)
            publish(taken(name, 1))
        return report

    async def serve():
        with profile():
            return await asyncio.gather(request("first", 1), request("second", 3))

    assert [report.calls[-1].estimator for report in asyncio.run(serve())] == ["first", "second"]
