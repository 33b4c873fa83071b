"""Find flights whose air time was corrupted, with the usual outlier detectors."""

import numpy as np
from public_data import table
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KernelDensity, LocalOutlierFactor
from sklearn.preprocessing import RobustScaler
from sklearn.svm import OneClassSVM

columns = [
    "month",
    "day",
    "sched_dep_time",
    "sched_arr_time",
    "dep_delay",
    "arr_delay",
    "air_time",
    "distance",
]
flights = table("flights")[columns].dropna().sample(100_000, random_state=0)
corrupt = np.random.default_rng(0).random(len(flights)) < 0.01
flights.loc[corrupt, "air_time"] *= 3
X = RobustScaler().fit_transform(flights)

forest = IsolationForest(n_estimators=300, random_state=0).fit(X)
print(f"IsolationForest AUC {roc_auc_score(corrupt, -forest.score_samples(X)):.4f}")
lof = LocalOutlierFactor(35).fit(X[:50_000])
print(f"LocalOutlierFactor AUC {roc_auc_score(corrupt[:50_000], -lof.negative_outlier_factor_):.4f}")
svm = OneClassSVM(nu=0.05).fit(X[:20_000])
print(f"OneClassSVM AUC {roc_auc_score(corrupt[-50_000:], -svm.score_samples(X[-50_000:])):.4f}")
envelope = EllipticEnvelope(random_state=0).fit(X[:20_000])
print(f"EllipticEnvelope AUC {roc_auc_score(corrupt, -envelope.score_samples(X)):.4f}")
density = KernelDensity(bandwidth=0.5).fit(X[:10_000])
print(f"KernelDensity AUC {roc_auc_score(corrupt[-4000:], -density.score_samples(X[-4000:])):.4f}")
