"""mlflow's autologging, which wraps every estimator's public methods, before the patch or after it."""

import json

import numpy as np
import pytest

from tests.subprocesses import python

PROGRAM = """
import json, sys, mlflow, mlflow.sklearn
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearnex_uxl import patch_sklearn, profile, unpatch_sklearn
from tests.samples import blobs

for step in sys.argv[1:]:
    patch_sklearn() if step == "patch" else mlflow.sklearn.autolog(log_models=False, log_datasets=False)
X, y = blobs(300, spread=3)
found = {}
for name, model in {
    "RandomForestClassifier": RandomForestClassifier(5, max_depth=3, random_state=0),
    "LogisticRegression": make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)),
    "DecisionTreeRegressor": GradientBoostingRegressor(n_estimators=5, random_state=0),
}.items():
    with mlflow.start_run() as run, profile() as report:
        model.fit(X, y)
    logged = mlflow.get_run(run.info.run_id).data
    fits = {call.backend for call in report.calls if (call.estimator, call.method) == (name, "fit")}
    found[name] = {"parameters": logged.params, "metrics": logged.metrics, "backends": sorted(fits)}
unpatch_sklearn()
with mlflow.start_run() as run:
    LogisticRegression().fit(X, y)
assert mlflow.get_run(run.info.run_id).data.metrics, "unpatching removed mlflow's wrapper"
print(json.dumps(found))
"""


def logged(folder, *steps):
    variables = {
        "MLFLOW_TRACKING_URI": folder.as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "SKLEARNEX_UXL_POLICY": "always",
    }
    return json.loads(python("-c", PROGRAM, *steps, **variables).stdout)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return logged(tmp_path_factory.mktemp("stock") / "runs", "autolog")


@pytest.mark.parametrize("steps", [("autolog", "patch"), ("patch", "autolog")], ids="-".join)
def test_autologging_logs_stocks_results_of_accelerated_fits(stock, steps, tmp_path):
    for name, run in logged(tmp_path / "runs", *steps).items():
        assert run["backends"] == ["native"], name
        assert run["parameters"] == stock[name]["parameters"]
        assert run["metrics"].keys() == stock[name]["metrics"].keys() != set()
        for key, value in run["metrics"].items():
            np.testing.assert_allclose(value, stock[name]["metrics"][key], rtol=1e-6, err_msg=key)
