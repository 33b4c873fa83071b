"""scikit-learn's tests that must fail, each with its reason. One that passes fails the run."""

_TSNE = "sklearn/manifold/tests/test_t_sne.py::test_tsne_with_different_distance_metrics"
_RIDGE = "sklearn/linear_model/tests/test_ridge.py::test_array_api_error_and_warnings_for_solver_parameter"

FAILURES = {
    f"{_TSNE}[barnes_hut-cosine-cosine_distances]": (
        "It wants the same bits from cosine_distances, which is float32 as in stock, and from the search for "
        "neighbours, where ours are exact. scikit-learn itself expects this to fail for Manhattan distances."
    ),
    f"{_TSNE}[exact-cosine-cosine_distances]": (
        "It wants the same bits from our cosine_distances and from the call inside the exact method, which "
        "stays stock so that the embedding is stock's."
    ),
    "sklearn/decomposition/tests/test_pca.py::test_array_api_error_and_warnings_on_unsupported_params": (
        "It wants an error for arpack and for LU on another library's arrays. We give NumPy's answer."
    ),
    f"{_RIDGE}[array_api_strict]": (
        "It wants an error for every solver but svd on array-api-strict. We give each solver's answer."
    ),
    f"{_RIDGE}[torch]": (
        "It wants an error for every solver but svd on PyTorch's tensors. We give each solver's answer."
    ),
}

# Whether these fail hangs on the CPU's rounding.
BY_ROUNDING = {
    "sklearn/preprocessing/tests/test_data.py::test_power_transformer_2d": (
        "It wants SciPy's power to seven decimals, and rounding stops SciPy about that far from the optimum."
    ),
}

_SPARSE_SVC, _SVC = (f"sklearn/svm/tests/test_{file}.py::" for file in ("sparse", "svm"))
_OTHER_SOLVER = "It wants libsvm's digits, and oneDAL's solver ends at another solution within tol."

# With `--backend onedal`, by test function. Which cases fail hangs on oneDAL's rounding, so these may pass.
ON_ONEDAL = {
    **{
        f"{_SPARSE_SVC}test_{name}": _OTHER_SOLVER
        for name in ("svc", "svc_iris", "unsorted_indices", "sparse_realdata")
    },
    **{
        f"{_SVC}test_{name}": _OTHER_SOLVER
        for name in ("precomputed", "svc_clone_with_callable_kernel", "svc_ovr_tie_breaking")
    },
}
