"""``--profile-html``, as a browser shows it."""

import html
import json
import re
import shutil

import pytest

from tests.subprocesses import python, run

HOSTILE = "<img src=x onerror=\"document.title='run'\"></table></style><script>document.title='run'</script>"
SCRIPT = f"""
import time
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
X = np.random.default_rng(0).normal(size=(200_000, 20))
Named = type({HOSTILE!r}, (GaussianNB,), {{}})
Named().fit(X, X[:, 0] > 0)
Ridge().fit(X, X[:, 0])  # {HOSTILE} é
time.sleep(0.3)
"""
# Added to a copy of the page, to bring back what the browser has laid out.
PROBE = """<script>addEventListener("load", () => {
  const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
  const width = element => element.getBoundingClientRect().width;
  document.body.textContent = JSON.stringify({
    title: document.title, text: document.body.innerText, active: all("img, script", each => each.tagName),
    fetched: performance.getEntriesByType("resource").length, headings: all("h2", each => each.textContent),
    parts: all(".uxl > .bar > i", each => [each.className, width(each) / width(each.parentNode)]),
    overflow: document.documentElement.scrollWidth - innerWidth,
  });
})</script>"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("page")).joinpath("script.py").write_text(SCRIPT, "utf-8")
    options = "--profile-html", "page.html", "--profile-json", "page.json"
    assert not python("-m", "sklearnex_uxl", *options, "script.py", cwd=folder).stderr
    return folder


def test_the_page_stands_alone_and_escapes_the_users_text(written):
    page = (written / "page.html").read_text("utf-8")
    assert not re.search(r"<(script|img|link)|url\(|https?:", page)
    assert page.count(html.escape(HOSTILE)) >= 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_in_a_browser(written):
    (probed := written / "probed.html").write_text(
        (written / "page.html").read_text("utf-8") + PROBE, "utf-8"
    )
    offline = (
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    )
    options = "--headless", "--no-sandbox", "--disable-gpu", "--window-size=1400,900", *offline
    shown = run(
        "chromium", *options, f"--user-data-dir={written / 'browser'}", "--dump-dom", probed.as_uri()
    ).stdout
    found = json.loads(html.unescape(re.search(r"<body[^>]*>(.*)</body>", shown, re.DOTALL)[1]))
    assert (found["title"], found["active"], found["fetched"]) == ("Profile of script.py", ["SCRIPT"], 0)
    assert found["headings"] == ["Costliest as stock", "Time by estimator", "Time by line", "Calls"]
    assert f"Ridge().fit(X, X[:, 0]) # {HOSTILE} é" in found["text"] and "time.sleep(0.3)" in found["text"]
    seconds = json.loads((written / "page.json").read_text())["seconds"]
    expected = {part: seconds[part] / seconds["elapsed"] for part in ("accelerated", "stock", "outside")}
    assert dict(found["parts"]) == pytest.approx(expected, abs=0.005)
    assert found["overflow"] <= 0
