"""Forecast each airport's late departures by the hour, from lags, the calendar and the weather."""

import numpy as np
from public_data import table
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    StackingRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import HuberRegressor, PoissonRegressor, RidgeCV
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import TimeSeriesSplit, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

flights = table("flights").assign(late=lambda frame: frame["dep_delay"] > 15)
hours = flights.groupby(["time_hour", "origin"]).agg(late=("late", "sum"), planned=("late", "size"))
hours = hours.reset_index().merge(table("weather"))
lags = {f"lag{lag}": hours.groupby("origin")["late"].shift(lag) for lag in (1, 2, 3, 18, 126)}
X, y = hours.assign(**lags), hours["late"]

numeric = ["planned", "temp", "humid", "wind_speed", "precip", "pressure", "visib", *lags]
prepare = make_column_transformer(
    (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numeric),
    (SplineTransformer(n_knots=8, extrapolation="periodic"), ["hour", "day"]),
    (OneHotEncoder(handle_unknown="ignore"), ["origin", "month"]),
)
stack = [("ridge", RidgeCV()), ("neighbours", KNeighborsRegressor(20))]
for model in [
    PoissonRegressor(alpha=1e-3, max_iter=1000),
    HuberRegressor(max_iter=1000),
    HistGradientBoostingRegressor(loss="poisson", random_state=0),
    ExtraTreesRegressor(30, min_samples_leaf=5, random_state=0),
    StackingRegressor(stack, cv=3),
]:
    pipeline = make_pipeline(prepare, model)
    scores = cross_validate(pipeline, X, y, cv=TimeSeriesSplit(4), scoring="neg_mean_absolute_error")
    print(f"{type(model).__name__} MAE {-scores['test_score'].mean():.4f}")

past, future = slice(-3000), slice(-3000, None)
bounds = []
for level in 0.1, 0.9:
    quantile = GradientBoostingRegressor(loss="quantile", alpha=level, n_estimators=60, random_state=0)
    bounds.append(make_pipeline(prepare, quantile).fit(X[past], y[past]).predict(X[future]))
    print(f"pinball loss at {level} {mean_pinball_loss(y[future], bounds[-1], alpha=level):.4f}")
print(f"coverage {np.mean((bounds[0] <= y[future]) & (y[future] <= bounds[1])):.4f}")
