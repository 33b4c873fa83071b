# CPUs that this machine lacks, under qemu-user. See docs/development/testing.md.
.PHONY: test-arm test-old-x86 test-stable-abi emulator arm-install

ARM := build/arm
ARM_CXX := aarch64-linux-gnu-g++
ARM_PYTHON := $(CURDIR)/$(ARM)/venv/bin/python
# Emulated arithmetic is tens of times slower. So these are the kernels' own tests, a fit of every estimator,
# and the tests that demand stock's very bits.
ARM_TESTS ?= tests/platforms/test_arm.py tests/backends --ignore tests/backends/test_blas.py \
	$(addprefix tests/estimators/test_,every_estimator.py tree_growth.py neighbours.py density.py svm.py scalers.py) \
	-k 'test_arm or backends or (any_form and native and float32) or last_bit or stocks_trees or that_stock_builds \
	or win_ties or at_the_boundary or in_a_tree_is_stocks or very_tree or own_steps or stocks_bits or (test_kernels and NuSVC)'

# $(call debian,PROGRAM,PACKAGE) installs the package unless the program is there.
as_root := $(if $(filter 0,$(shell id -u)),,sudo)
apt_install = { $(as_root) apt-get update -qq && $(as_root) apt-get install -y -qq --no-install-recommends $(1); }
debian = command -v $(1) >/dev/null || $(call apt_install,$(2))

emulator:
	$(call debian,qemu-aarch64,qemu-user)

ifeq ($(MACHINE),aarch64)
test-arm: install
	$(PYTEST) $(ARM_TESTS)
else
test-arm: arm-install
	env -u OPENBLAS_CORETYPE OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive QEMU_CPU=neoverse-n1 HYPOTHESIS_PROFILE=emulated \
		$(ARM_PYTHON) -m pytest -q -n auto --maxprocesses 4 --dist worksteal $(ARM_TESTS)
endif

# The host's pip fetches the libraries, since an emulated one would take minutes.
$(ARM)/ready: make/arm-python.sh pyproject.toml | .venv/ready emulator
	make/arm-python.sh $(ARM) $(ARM_PACKAGES)
	release=$$(basename $(ARM)/venv/lib/python3.*) && \
	$(BIN)/python -m pip install -q --only-binary :all: --python-version $${release#python} \
		--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
		--target $(ARM)/venv/lib/$$release/site-packages --group emulated \
		scikit-learn==$(SKLEARN_RELEASE)
	touch $@

# A real `pip install .` by the aarch64 Python. Only CMake and the compiler are the host's.
arm-install: $(ARM)/ready
	$(call debian,aarch64-linux-gnu-g++,g++-aarch64-linux-gnu)
	PATH="$(CURDIR)/$(BIN):$$PATH" CXX=$(ARM_CXX) CXXFLAGS="$(ARM_CXXFLAGS) -idirafter $(CURDIR)/$(ARM)/root/usr/include" \
		$(ARM_PYTHON) -m pip install -q --no-build-isolation --no-index --no-compile -Cbuild-dir=$(ARM)/cmake \
		-Ccmake.define.CMAKE_SYSTEM_NAME=Linux -Ccmake.define.CMAKE_SYSTEM_PROCESSOR=aarch64 .

# It needs every width installed, as test-widths does.
test-old-x86: WIDTHS :=
test-old-x86: install $(if $(filter x86_64,$(MACHINE)),emulator)
	$(BIN)/python -m pytest -q tests/platforms/test_old_x86.py -m emulation

# It compiles once more, and needs two more interpreters, so CI leaves it out.
BUILT_ON ?= python3.12
RUN_ON ?= python3.13
test-stable-abi: .venv/ready
	rm -rf build/abi
	$(BUILT_ON) -m venv build/abi/builder
	build/abi/builder/bin/python -m pip wheel -q --no-deps -w build/abi -Ccmake.define.SKLEARNEX_UXL_WIDTHS=baseline .
	$(RUN_ON) -m venv build/abi/user
	build/abi/user/bin/python -m pip install -q --no-compile build/abi/*-cp312-abi3-*.whl
	build/abi/user/bin/python tests/installation/main_job.py native $(if $(filter x86_64,$(MACHINE)),onedal)
