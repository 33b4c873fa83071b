# See docs/development/benchmarks.md. Each target takes its suite's options, such as ONLY="-k kmeans -k pca".
.PHONY: bench bench-scripts results sweep growth bench-lightgbm debian-data

BENCHMARKS := $(BIN)/python -m benchmarks
WITH_PEER := $(if $(PEER),--peer .peer/bin/python)
WITH_ONEDAL := $(if $(PEER),--onedal)

bench: install $(PEER) debian-data
	$(BENCHMARKS) steps $(WITH_PEER) $(WITH_ONEDAL) $(ONLY)

bench-scripts: install $(PEER) debian-data
	$(BENCHMARKS) scripts $(WITH_PEER) $(ONLY)

# Rewrites the three results pages. With ONLY="--keep FOLDER", a run that was stopped can go on.
results: install $(PEER) debian-data
	$(BENCHMARKS) scripts $(WITH_PEER) --publish $(ONLY)
	$(BENCHMARKS) steps --core $(WITH_PEER) $(WITH_ONEDAL) --publish $(ONLY)
	$(BENCHMARKS) steps --others --publish $(ONLY)

sweep: install $(PEER)
	$(BENCHMARKS) sweep $(WITH_PEER) $(ONLY)

growth: install debian-data
	$(BENCHMARKS) growth $(ONLY)

bench-lightgbm: install
	$(BIN)/python -m pip install -q lightgbm
	$(BENCHMARKS) lightgbm $(ONLY)

debian-data:
	@dpkg -s dataset-fashion-mnist fortunes >/dev/null 2>&1 || \
		{ echo "The benchmarks need the Debian packages dataset-fashion-mnist and fortunes." >&2; exit 1; }
