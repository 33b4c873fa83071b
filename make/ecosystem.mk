# Other packages on accelerated models, and model files passed to and from an environment without us.
WITHOUT_US := build/without-us

.PHONY: test-ecosystem

# That environment gets the releases that .venv has, since a pickle is tied to them.
test-ecosystem: install
	$(BIN)/python -m pip install -q --no-compile --group ecosystem
	$(BIN)/python -m venv --without-pip $(WITHOUT_US)
	$(BIN)/python -m pip --python $(WITHOUT_US) install -q --no-compile \
		$$($(BIN)/python -m pip list --format freeze | grep -E '^(scikit-learn|numpy|scipy|joblib)==')
	$(PYTEST) --dist loadfile tests/ecosystem/test_*.py
