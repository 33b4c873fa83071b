"""The textbook tabular pipeline: impute, scale and one-hot encode, then cross-validate four models."""

from public_data import table
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

weather = ["temp", "humid", "wind_speed", "precip", "pressure", "visib"]
flights = table("flights").dropna(subset="arr_delay").sample(10_000, random_state=0)
flights = flights.merge(table("weather")[["origin", "time_hour", *weather]], how="left")
numeric = ["month", "day", "sched_dep_time", "sched_arr_time", "distance", *weather]
categorical = ["carrier", "origin", "dest"]
X, y = flights[numeric + categorical], flights["arr_delay"] > 15

prepare = make_column_transformer(
    (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numeric),
    (OneHotEncoder(handle_unknown="ignore"), categorical),
)
for model in [
    LogisticRegression(max_iter=1000),
    KNeighborsClassifier(25),
    RandomForestClassifier(50, random_state=0),
    GradientBoostingClassifier(random_state=0),
]:
    scores = cross_val_score(make_pipeline(prepare, model), X, y, cv=3, scoring="roc_auc")
    print(f"{type(model).__name__} AUC {scores.mean():.4f}")
