"""Thousands of calls on small data: searches, feature elimination, calibration and a permutation test."""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    cross_validate,
    permutation_test_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.003, 0.01, 0.03, 0.1]}
search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, scoring="f1", cv=10).fit(X, y)
print(f"SVC F1 {search.best_score_:.4f}")
print(
    "features kept", RFECV(LogisticRegression(), cv=5).fit(StandardScaler().fit_transform(X), y).n_features_
)
folds = RepeatedStratifiedKFold(n_repeats=6, random_state=0)
metrics = ["roc_auc", "neg_log_loss", "precision", "recall"]
scores = cross_validate(
    CalibratedClassifierCV(GaussianNB(), method="isotonic"), X, y, cv=folds, scoring=metrics
)
print("calibrated", [round(float(scores[f"test_{name}"].mean()), 3) for name in metrics])

X_wine, y = load_wine(return_X_y=True)
p_value = permutation_test_score(LinearDiscriminantAnalysis(), X_wine, y, n_permutations=150)[2]
print(f"permutation p {p_value:.4f}")
depths = {"max_depth": range(1, 11), "min_samples_leaf": range(1, 11)}
print(f"tree {GridSearchCV(DecisionTreeClassifier(random_state=0), depths).fit(X_wine, y).best_score_:.4f}")
X_diabetes, y = load_diabetes(return_X_y=True)
alphas = {"alpha": [1.1**k for k in range(-100, 20)]}
print(f"ridge {GridSearchCV(Ridge(), alphas).fit(X_diabetes, y).best_score_:.4f}")
