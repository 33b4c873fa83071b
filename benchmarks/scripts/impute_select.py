"""Fill in missing weather, then choose features for predicting the arrival delay."""

from functools import partial

import numpy as np
from public_data import table
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import RFE, SelectKBest, SequentialFeatureSelector, mutual_info_regression
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, QuantileTransformer, StandardScaler

weather = ["temp", "dewp", "humid", "wind_dir", "wind_speed", "wind_gust", "precip", "pressure", "visib"]
flights = table("flights").dropna(subset="arr_delay").sample(10_000, random_state=0)
flights = flights.merge(table("weather")[["origin", "time_hour", *weather]], how="left")
X = flights[
    ["month", "day", "sched_dep_time", "sched_arr_time", "dep_delay", "air_time", "distance", *weather]
]
y = flights["arr_delay"]

for imputer in [SimpleImputer(strategy="median"), KNNImputer(), IterativeImputer(random_state=0)]:
    filled = make_pipeline(StandardScaler(), imputer).set_output(transform="pandas").fit_transform(X)
    print(f"{type(imputer).__name__} R2 {cross_val_score(RidgeCV(), filled, y).mean():.4f}")

normal = QuantileTransformer(output_distribution="normal", random_state=0).fit_transform(filled)
best = SelectKBest(partial(mutual_info_regression, random_state=0), k=5).fit(normal, y)
print("mutual information", list(X.columns[best.get_support()]))
rfe = RFE(RandomForestRegressor(20, min_samples_leaf=5, random_state=0), n_features_to_select=6, step=3).fit(
    filled, y
)
print("RFE", list(rfe.get_feature_names_out()))
forward = SequentialFeatureSelector(RidgeCV(), n_features_to_select=4, cv=3).fit(filled, y)
print("forward", list(forward.get_feature_names_out()))
lasso = make_pipeline(PolynomialFeatures(include_bias=False), StandardScaler(), LassoCV(max_iter=5000)).fit(
    filled, y
)
print(f"lasso keeps {np.count_nonzero(lasso[-1].coef_)} R2 {lasso.score(filled, y):.4f}")
