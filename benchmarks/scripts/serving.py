"""Train three pipelines, pickle them, and answer requests one DataFrame row at a time."""

import pickle

import numpy as np
import pandas as pd
from public_data import table
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

flights = table("flights").dropna(subset="arr_delay").sample(10_300, random_state=0)
numeric, categorical = ["month", "day", "sched_dep_time", "dep_delay", "distance"], ["carrier", "origin"]
X, y = flights[numeric + categorical], flights["arr_delay"] > 15
requests = X[10_000:].to_dict("records")

for model in [
    LogisticRegression(),
    RandomForestClassifier(random_state=0),
    HistGradientBoostingClassifier(random_state=0),
]:
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numeric),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categorical),
    )
    served = pickle.loads(pickle.dumps(make_pipeline(prepare, model).fit(X[:10_000], y[:10_000])))
    answers = [served.predict_proba(pd.DataFrame([request]))[0, 1] for request in requests]
    print(f"{type(model).__name__} mean probability {np.mean(answers):.6f}")
