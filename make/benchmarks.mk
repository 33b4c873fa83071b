# See docs/speed.md. `bench`, `sweep` and `growth` take a choice, such as ONLY="-k kmeans -k pca".
.PHONY: bench results sweep growth bench-lightgbm debian-data

WITH_PEER := $(if $(PEER),--peer .peer/bin/python)

bench: install $(PEER) debian-data
	$(BIN)/python -m benchmarks $(if $(PEER),$(WITH_PEER) --onedal) $(ONLY)

results: ONLY := --publish
results: bench

sweep: install $(PEER)
	$(BIN)/python -m benchmarks.sweep $(WITH_PEER) $(ONLY)

growth: install debian-data
	$(BIN)/python -m benchmarks.growth $(ONLY)

bench-lightgbm: install
	$(BIN)/python -m pip install -q lightgbm
	$(BIN)/python -m benchmarks.beside_lightgbm

debian-data:
	@dpkg -s dataset-fashion-mnist fortunes >/dev/null 2>&1 || \
		{ echo "The benchmarks need the Debian packages dataset-fashion-mnist and fortunes." >&2; exit 1; }
