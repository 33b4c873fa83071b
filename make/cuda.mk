# These need an NVIDIA GPU, with CuPy and PyTorch in the Python that they run. See docs/development/testing.md.
.PHONY: sanitize-cuda
CUDA_PYTHON ?= $(BIN)/python
TOOLS := memcheck racecheck synccheck initcheck

sanitize-cuda: $(TOOLS:%=sanitize-cuda-%)

# Without PyTorch's pool, each array is an allocation whose ends the tools see. Results have spare places
# that no kernel writes, so initcheck is not asked about copies.
sanitize-cuda-initcheck: OPTIONS := --check-api-memory-access no
sanitize-cuda-%:
	PYTORCH_NO_CUDA_MEMORY_CACHING=1 HYPOTHESIS_PROFILE=emulated TEST_SCALE=1 \
		compute-sanitizer --tool $* $(OPTIONS) --error-exitcode 1 --print-limit 10 \
		$(CUDA_PYTHON) -m pytest -q tests/cuda --ignore tests/cuda/test_routing.py -k 'torch and not whole_fit' $(ONLY)
