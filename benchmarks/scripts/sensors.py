"""Recognise the season from a day of weather sensors' readings, unmix the signals, and map the days."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from public_data import table
from sklearn.decomposition import PCA, FastICA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, VotingClassifier
from sklearn.manifold import Isomap, trustworthiness
from sklearn.metrics import classification_report, cohen_kappa_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

weather = table("weather")
readings = weather[["temp", "dewp", "humid", "wind_speed", "pressure", "visib"]].interpolate().bfill()
windows = sliding_window_view(readings.to_numpy(), 24, axis=0)[::2]
X = windows.reshape(len(windows), -1)
start = weather[: 2 * len(X) : 2]
season = np.array(["winter", "spring", "summer", "autumn"])[start["month"] % 12 // 3]
week = (31 * start["month"] + start["day"]) // 7

vote = [("bayes", GaussianNB()), ("trees", ExtraTreesClassifier(40, random_state=0))]
for name, steps in {
    "LDA": [LinearDiscriminantAnalysis()],
    "QDA": [StandardScaler(), PCA(20), QuadraticDiscriminantAnalysis()],
    "neighbours": [MinMaxScaler(), KNeighborsClassifier(15, weights="distance")],
    "SVC": [StandardScaler(), PCA(20), SVC()],
    "AdaBoost": [StandardScaler(), PCA(10), AdaBoostClassifier(n_estimators=30, random_state=0)],
    "vote": [VotingClassifier(vote, voting="soft")],
}.items():
    predicted = cross_val_predict(make_pipeline(*steps), X, season, groups=week, cv=GroupKFold(3))
    print(f"{name} kappa {cohen_kappa_score(season, predicted):.4f}")
print(f"macro F1 {classification_report(season, predicted, output_dict=True)['macro avg']['f1-score']:.4f}")

scaled = StandardScaler().fit_transform(X)
ica = FastICA(12, random_state=0, max_iter=500)
print(f"ICA error {np.mean((ica.inverse_transform(ica.fit_transform(scaled)) - scaled) ** 2):.4f}")
days = scaled[::6]
for model in KernelPCA(2, kernel="rbf", random_state=0), Isomap(n_neighbors=12):
    print(f"{type(model).__name__} trustworthiness {trustworthiness(days, model.fit_transform(days)):.4f}")
