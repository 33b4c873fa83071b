"""Where scikit-learn calls a pairwise function that it holds as a value, and where it predicts many times."""

from __future__ import annotations

FUNCTION_TABLES = frozenset({"PAIRWISE_DISTANCE_FUNCTIONS", "PAIRWISE_KERNEL_FUNCTIONS"})
# These have one model predict many times. The second is the first's task for one column, perhaps on a worker.
REPEATED_PREDICTIONS = (
    "inspection._permutation_importance:permutation_importance",
    "inspection._permutation_importance:_calculate_permutation_scores",
    "inspection._partial_dependence:_partial_dependence_brute",
)
