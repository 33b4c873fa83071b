# oneDAL and dpnp on the OpenCL CPU device: as it is, disguised as a GPU, and as a GPU without float64.
.PHONY: test-sycl

ifeq ($(shell uname -m),x86_64)
SHIM := $(CURDIR)/build/as_gpu.so
# Each kernel is compiled on first use. With the cache, that is once for all three runs.
ON_SYCL := OCL_ICD_FILENAMES="$(CURDIR)/.venv/lib/libintelocl.so" \
	SYCL_CACHE_PERSISTENT=1 SYCL_CACHE_DIR="$(CURDIR)/build/sycl-kernels"
# oneDAL's sort assumes a GPU's sub-groups of 16, which the CPU driver picks by itself only with AVX-512.
AS_GPU := $(ON_SYCL) CL_CONFIG_CPU_VECTORIZER_MODE=16 LD_PRELOAD="$(SHIM)"
SYCL_EXTRA := import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["sycl"], sep="\n")

test-sycl: install
	$(BIN)/python -c '$(SYCL_EXTRA)' > build/sycl-extra.txt
	$(BIN)/python -m pip install -q -r build/sycl-extra.txt intel-opencl-rt
	$(CC) -shared -fPIC -O1 -Wall -o "$(SHIM)" tests/sycl/as_gpu.c -ldl
	$(ON_SYCL) TEST_SYCL=cpu $(PYTEST) tests/sycl tests/devices -k 'sycl or dpnp'
	$(AS_GPU) TEST_SYCL=gpu $(PYTEST) tests/sycl/test_estimators.py tests/sycl/test_kernels.py
	$(AS_GPU) TEST_SYCL=single SHIM_HIDES_FLOAT64=1 $(PYTEST) tests/sycl/test_without_float64.py
else
test-sycl:
	@echo "test-sycl is skipped: daal-gpu, dpctl and dpnp have no wheels for $(shell uname -m)"
endif
