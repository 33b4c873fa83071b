"""Every estimator over a grid of sizes, dtypes, layouts and threads: ``python -m benchmarks sweep``."""
