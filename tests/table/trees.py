from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.table.entry import Entry

# In a leaf of a few rows several columns make the same split, and rounding chooses among them.
_TREE = {"min_samples_leaf": 12, "random_state": 0}
_FEW = {"n_estimators": 3, **_TREE}
_VALUES, _SHARES = ("predict", "score"), ("predict", "predict_proba", "score")

ENTRIES = [
    Entry(DecisionTreeClassifier(max_depth=2, **_TREE), (*_SHARES, "apply")),
    Entry(DecisionTreeRegressor(**_TREE), (*_VALUES, "apply")),
    Entry(RandomForestClassifier(max_depth=2, **_FEW), (*_SHARES, "apply")),
    Entry(RandomForestRegressor(**_FEW), (*_VALUES, "apply")),
    Entry(ExtraTreesClassifier(max_depth=2, **_FEW), (*_SHARES, "apply")),
    Entry(ExtraTreesRegressor(**_FEW), (*_VALUES, "apply")),
    Entry(GradientBoostingClassifier(max_depth=1, **_FEW), (*_SHARES, "decision_function")),
    Entry(GradientBoostingRegressor(**_FEW), _VALUES),
    Entry(HistGradientBoostingClassifier(max_iter=2, **_TREE), (*_SHARES, "decision_function")),
    Entry(HistGradientBoostingRegressor(max_iter=3, **_TREE), _VALUES),
    Entry(
        BaggingClassifier(DecisionTreeClassifier(max_depth=2, min_samples_leaf=12), 3, random_state=0),
        _SHARES,
    ),
    Entry(BaggingRegressor(DecisionTreeRegressor(min_samples_leaf=12), 3, random_state=0), _VALUES),
    Entry(AdaBoostClassifier(n_estimators=3, random_state=0), (*_SHARES, "decision_function"), fits=False),
    Entry(
        IsolationForest(n_estimators=3, max_samples=64, contamination=0.1, random_state=0),
        ("predict", "score_samples"),
    ),
]
