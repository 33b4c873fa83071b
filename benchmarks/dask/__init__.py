"""Fits from Parquet files that are larger than the workers' memory, against dask-ml."""
