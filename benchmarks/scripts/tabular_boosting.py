"""Will a flight be late? Encode, tune histogram boosting, explain and calibrate it."""

import numpy as np
from public_data import table
from scipy.stats import loguniform, randint
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score, log_loss, roc_auc_score
from sklearn.model_selection import KFold, RandomizedSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder, TargetEncoder

weather = ["temp", "humid", "wind_speed", "precip", "pressure", "visib"]
flights = table("flights").dropna(subset="arr_delay").sample(50_000, random_state=0)
flights = flights.merge(table("weather")[["origin", "time_hour", *weather]], how="left")
numeric = ["month", "day", "sched_dep_time", "sched_arr_time", "distance", *weather]
X = flights[[*numeric, "carrier", "origin", "dest", "tailnum"]].astype(dict.fromkeys(numeric, float))
y = flights["arr_delay"] > 15
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

encode = ColumnTransformer(
    [
        (
            "few",
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
            ["carrier", "origin"],
        ),
        ("many", TargetEncoder(cv=KFold(5, shuffle=True, random_state=0)), ["dest", "tailnum"]),
    ],
    remainder="passthrough",
)
model = Pipeline(
    [
        ("encode", encode),
        ("boost", HistGradientBoostingClassifier(categorical_features=[0, 1], random_state=0)),
    ]
)
space = {"boost__learning_rate": loguniform(0.05, 0.3), "boost__max_leaf_nodes": randint(15, 63)}
search = RandomizedSearchCV(model, space, n_iter=4, cv=3, scoring="roc_auc", random_state=0).fit(
    X_train, y_train
)
print(f"search AUC {search.best_score_:.4f}")

best = search.best_estimator_
p = best.predict_proba(X_test)[:, 1]
print(f"test AUC {roc_auc_score(y_test, p):.4f} AP {average_precision_score(y_test, p):.4f}")
print(f"log loss {log_loss(y_test, p):.4f} F1 {f1_score(y_test, p > 0.5):.4f}")

importance = permutation_importance(best, X_test, y_test, scoring="roc_auc", n_repeats=3, random_state=0)
print("top features", list(X.columns[np.argsort(-importance.importances_mean)[:4]]))
dependence = partial_dependence(best, X_test, ["sched_dep_time"], grid_resolution=20)
print(f"dependence range {np.ptp(dependence['average']):.4f}")
calibrated = CalibratedClassifierCV(best, method="isotonic", cv=3).fit(X_train, y_train)
print(f"calibrated Brier {brier_score_loss(y_test, calibrated.predict_proba(X_test)[:, 1]):.4f}")
