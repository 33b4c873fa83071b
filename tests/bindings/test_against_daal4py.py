"""daal4py binds the same library independently. It runs in the environment that ``make`` calls ``.peer``."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import onedal_bindings as dal
from tests.samples import blobs, weights

pytestmark = [pytest.mark.onedal, pytest.mark.x86_64("daal4py")]
PEER = os.environ.get("PEER_PYTHON") or Path(__file__).parents[2] / ".peer/bin/python"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_results_equal_daal4pys(dtype, tmp_path):
    X, classes = blobs(500, 7, classes=2, spread=0.6)
    X, centres, labels, bounds = (each.astype(dtype) for each in (X, X[:5], 2 * classes - 1, weights(500)))
    np.savez(tmp_path / "in.npz", X, centres, labels, bounds)
    script = Path(__file__).with_name("daal4py_reference.py")
    subprocess.run([PEER, "-I", script, tmp_path / "in.npz", tmp_path / "out.npz"], check=True)
    reference = np.load(tmp_path / "out.npz")

    for matrix in (X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2]):
        rbf = {"kernel": "rbf", "gamma": 1 / 8}
        machine = dal.svc_train(matrix, labels, bounds, tolerance=1e-5, **rbf)
        found = {
            **dict(zip(["means", "covariance"], dal.covariance(matrix), strict=True)),
            "statistics": np.vstack(dal.column_statistics(matrix)),
            "assignments": dal.kmeans_assign(matrix, centres),
            "fitted": dal.linear_predict(matrix, reference["betas"][:, 1:], reference["betas"][:, 0]),
            "linear": dal.kernel_matrix(matrix, centres, kernel="linear"),
            "rbf": dal.kernel_matrix(matrix, centres, **rbf),
            "decisions": dal.kernel_matrix(matrix, X[machine.support], **rbf) @ machine.coefficients
            + machine.bias,
        }
        for name, value in found.items():
            tolerance = 1e-3 if name == "decisions" else 100 * np.finfo(dtype).eps * np.abs(value).max()
            np.testing.assert_allclose(value, reference[name], atol=tolerance, rtol=0, err_msg=name)
            assert value.dtype == (np.int32 if name == "assignments" else dtype)
