"""Smooth non-linear models: a neural network and SVMs on images, kernel regressions on weather."""

from public_data import fashion, table
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

X, y = fashion(8000)
train, test = slice(6000), slice(6000, None)
mlp = MLPClassifier((128,), early_stopping=True, n_iter_no_change=5, random_state=0).fit(X[train], y[train])
print(f"MLP accuracy {mlp.score(X[test], y[test]):.4f}")
svc = SVC(C=10).fit(X[train], y[train])
print(f"SVC accuracy {svc.score(X[test], y[test]):.4f}")
nystroem = make_pipeline(Nystroem(gamma=0.01, n_components=1000, random_state=0), RidgeClassifier(0.1))
print(f"Nystroem accuracy {nystroem.fit(X[train], y[train]).score(X[test], y[test]):.4f}")

inputs = ["month", "hour", "humid", "wind_speed", "pressure", "visib"]
weather = table("weather")[[*inputs, "temp"]].dropna().sample(8000, random_state=0)
X_weather, y = (
    StandardScaler().fit_transform(weather[inputs]),
    weather["temp"].to_numpy() - weather["temp"].mean(),
)
ridge = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": [0.1, 1], "gamma": [0.1, 0.3]}, cv=3).fit(
    X_weather[:3000], y[:3000]
)
print(f"KernelRidge R2 {ridge.score(X_weather[test], y[test]):.4f}")
svr = SVR(C=30).fit(X_weather[train], y[train])
print(f"SVR R2 {svr.score(X_weather[test], y[test]):.4f}")
process = GaussianProcessRegressor(1.0 * RBF() + WhiteKernel(), normalize_y=True).fit(
    X_weather[:800], y[:800]
)
print(f"Gaussian process R2 {process.score(X_weather[test], y[test]):.4f}")
