# scikit-learn's own tests, its other releases, and the support table. See docs/development/testing.md.
.PHONY: test-upstream test-versions test-oldest fingerprints docs

BACKEND ?= auto
PAIRS ?= all
WORKERS := -n auto --maxprocesses 4 --dist worksteal
VERSIONS = $(BIN)/python -m tests.versions --build-dir build/$(notdir $(PYTHON)) --widths "$(WIDTHS)"

# Takes BACKEND=onedal, MODULES="sklearn.svm sklearn.tree", and EVERYTHING=1.
test-upstream: install
	$(BIN)/python -m tests.upstream --backend $(BACKEND) $(MODULES) -- $(WORKERS) $(if $(EVERYTHING),--everything)

# Takes PAIRS=diagonal, or PAIRS="3.12:1.7 3.13:1.8".
test-versions: .venv/ready
	$(VERSIONS) $(PAIRS) -- $(WORKERS)

test-oldest: .venv/ready
	$(VERSIONS) --quick oldest -- $(WORKERS)

# For every supported release, or for PAIRS="3.12:1.11.0". Each is kept only if the release's own tests pass.
fingerprints: PAIRS := each
fingerprints: .venv/ready
	$(VERSIONS) --fingerprints $(PAIRS) -- $(WORKERS)

docs: install
	$(BIN)/python -m tests.docs.support
