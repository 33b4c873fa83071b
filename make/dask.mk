.PHONY: bench-dask

# Writes about 5 GB of Parquet files to the temporary folder, and deletes them. Choose with ONLY="-k PCA".
bench-dask: install .dask-ml/ready
	$(BIN)/python -m benchmarks dask --rival .dask-ml/bin/python $(ONLY)

.dask-ml/ready:
	$(PYTHON) -m venv $(@D)
	echo '*' > $(@D)/.gitignore
	$(@D)/bin/python -m pip install -q dask-ml pyarrow
	touch $@
