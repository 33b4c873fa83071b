"""The covariance estimators' private steps."""

FIT_SKIPS = ("_set_covariance",)
