# Each target sets up what it needs, in .venv and .peer. Choose the interpreter with PYTHON=python3.12.
PYTHON ?= python3
BIN := .venv/bin
# `pip install .` compiles the kernels for every vector width. Here the widest that this CPU runs is enough.
has = $(shell grep -qw $(1) /proc/cpuinfo && echo yes)
WIDTHS ?= $(if $(call has,avx512vl),avx512,$(if $(call has,avx2),avx2,baseline))
BUILD = PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m pip install -q --no-build-isolation \
	-Cbuild-dir=build/$(notdir $(PYTHON)) -Ccmake.define.SKLEARNEX_UXL_WIDTHS="$(WIDTHS)"
PYTEST := $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal
CPP := $(shell find cpp src tests -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')
MACHINE := $(shell uname -m)
SKLEARN_RELEASE = $$($(BIN)/python -c 'import sklearn; print(sklearn.__version__)')
# What each other system, compiler and Python must pass: the kernels, what all estimators share, and the ways in.
TESTS ?= tests/kernels tests/backends tests/estimators/test_every_estimator.py tests/process tests/platforms \
	tests/plugin --ignore tests/plugin/test_intelex.py
UV_INSTALL := $(BIN)/uv pip install -q --system-certs
# Here a missing compiler is an error.
export SKLEARNEX_UXL_PURE_PYTHON ?= 0
# scikit-learn-intelex, with daal4py, has wheels for x86-64 only.
PEER := $(if $(filter x86_64,$(MACHINE)),.peer/ready)

.PHONY: demo test lint site format install develop test-widths test-devices test-install

demo: install
	@$(BIN)/python examples/compare.py examples/flights.py

test: install $(PEER)
	$(PYTEST)

# The tests that every estimator shares, on each narrower build that this CPU runs.
test-widths: WIDTHS :=
test-widths: install
	for width in $$($(BIN)/python -c 'from sklearnex_uxl.backends.native.library import widths; print(*widths()[1:])'); do \
		_SKLEARNEX_UXL_WIDTH=$$width $(PYTEST) tests/backends tests/estimators/test_every_estimator.py \
			-k 'backends or (native and (float or fortran or weights))' || exit; \
	done

lint: .venv/ready site
	$(BIN)/ruff check .
	$(BIN)/ruff check --preview --select unspecified-encoding src cpp examples
	$(BIN)/ruff format --check .
	$(BIN)/python -m tests.lint_constants src benchmarks examples
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	PYTHONPATH=src $(BIN)/lint-imports

# The manual, in build/site. A broken link or anchor, or a page that mkdocs.yml omits, is an error.
site: .venv/ready
	$(BIN)/mkdocs build --strict

format: .venv/ready
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

# A real wheel, as users get it.
install: .venv/ready
	$(BUILD) .

# Edits to Python files then take effect at once.
develop: .venv/ready
	$(BUILD) -e .

# The array API backend on PyTorch too, and on a GPU if CuPy is installed.
test-devices: install
	$(BIN)/python -m pip install -q --group torch
	$(PYTEST) tests/devices $$($(BIN)/python -m pip list | grep -q '^cupy' && echo tests/cuda)

test-install: .venv/ready
	$(BIN)/python -m pytest -q -n 2 tests/installation -m installation

# Suites with a set-up of their own.
include $(wildcard make/*.mk)

.venv/ready: GROUP := dev
.peer/ready: GROUP := peer
.venv/ready .peer/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q 'pip>=25.1'
	$(@D)/bin/python -m pip install -q --group $(GROUP)
	touch $@
