# See docs/speed.md. All but `results` take a choice, such as ONLY="-k kmeans -k pca".
.PHONY: bench results sweep growth fashion-mnist

WITH_PEER := $(if $(PEER),--peer .peer/bin/python)

bench: install $(PEER) fashion-mnist
	$(BIN)/python -m benchmarks $(if $(PEER),$(WITH_PEER) --onedal) $(ONLY)

results: ONLY := --publish
results: bench

sweep: install $(PEER)
	$(BIN)/python -m benchmarks.sweep $(WITH_PEER) $(ONLY)

growth: install
	$(BIN)/python -m benchmarks.growth $(ONLY)

fashion-mnist:
	@dpkg -s dataset-fashion-mnist >/dev/null 2>&1 || \
		{ echo "The benchmarks need the Debian package dataset-fashion-mnist." >&2; exit 1; }
