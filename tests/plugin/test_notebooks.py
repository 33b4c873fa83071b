"""The IPython extension, in a real Jupyter kernel."""

import sys

import nbformat
import pytest
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from tests.subprocesses import PATIENCE

CELLS = {
    "set-up": """
import numpy as np
from sklearn.linear_model import Ridge
X = np.random.default_rng(0).normal(size=(50_000, 20))
Hostile = type("<script>alert(1)</script>", (Ridge,), {})
""",
    "load": "%load_ext sklearnex_uxl",
    "profiled": """%%sklearnex_uxl_profile
model = Ridge().fit(X, X[:, 0])
%env A_MAGIC=works
Hostile().fit(X[:9], X[:9, 0])
len(model.coef_)
""",
    "later": "model.n_features_in_",
    "silenced": "%%sklearnex_uxl_profile\nmodel;",
    "failing": "%%sklearnex_uxl_profile\nRidge().fit(X, X[:, 0])\n1 / 0",
    "unload": "%unload_ext sklearnex_uxl\nimport sklearnex_uxl\nsklearnex_uxl.is_patched_instance(model)",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """Each cell's outputs, by their type."""
    folder = tmp_path_factory.mktemp("kernel")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS.values()])
    kernel = AsyncKernelManager(connection_file=str(folder / "connection.json"), ip="127.0.0.1")
    kernel.kernel_spec.argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder))
        NotebookClient(notebook, kernel, timeout=PATIENCE, allow_errors=True).execute(cleanup_kc=True)
    return {
        name: {output.output_type: output for output in cell.outputs}
        for name, cell in zip(CELLS, notebook.cells, strict=True)
    }


def test_loading_is_silent_and_accelerates_a_class_imported_earlier(outputs):
    assert not outputs["load"]
    assert "Accelerated 1 of 2 intercepted calls." in outputs["profiled"]["display_data"].data["text/plain"]


def test_the_profile_is_a_table_with_the_users_text_escaped(outputs):
    html = outputs["profiled"]["display_data"].data["text/html"]
    assert "<table>" in html and "<script>" not in html
    assert "&lt;script&gt;alert(1)&lt;/script&gt;" in html


def test_the_cells_lines_are_timed(outputs):
    html = outputs["profiled"]["display_data"].data["text/html"]
    assert ".fit(" in html.partition("Time by line")[2].partition("Calls")[0]


def test_a_profiled_cell_acts_as_any_other(outputs):
    assert "A_MAGIC=works" in outputs["profiled"]["stream"].text
    assert outputs["profiled"]["execute_result"].data["text/plain"] == "20"
    assert outputs["later"]["execute_result"].data["text/plain"] == "20"
    assert "execute_result" not in outputs["silenced"]


def test_a_failing_cell_shows_its_profile_and_its_error(outputs):
    assert "Accelerated 1 of 1" in outputs["failing"]["display_data"].data["text/plain"]
    assert outputs["failing"]["error"].ename == "ZeroDivisionError"


def test_unloading_unpatches(outputs):
    assert outputs["unload"]["execute_result"].data["text/plain"] == "False"
