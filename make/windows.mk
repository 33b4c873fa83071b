# Windows's own Python and scikit-learn under Wine, with kernels that Clang cross-compiles. See docs/development/testing.md.
.PHONY: test-windows test-windows-briefly windows-install

WINDOWS := $(CURDIR)/build/windows
WINDOWS_RELEASE := 3.12
FOR_WINDOWS := $(UV_INSTALL) --python $(WINDOWS)/builder --python-platform windows

# CI's part: each kernel, a fit of every estimator, the draws and last bits of trees and SVMs, the ways in, and Ctrl-C.
test-windows-briefly: TESTS := tests/platforms tests/plugin/test_command_line.py tests/process/test_long_solvers.py \
	tests/kernels $(addprefix tests/estimators/test_,every_estimator.py svm.py liblinear.py tree_growth.py) \
	-k 'not onedal and (platforms or sees_what or ctrl_c or each_kind_of_data or (any_form and float) \
	or test_svm or liblinear or stocks_forest)'

ifeq ($(MACHINE),x86_64)
test-windows test-windows-briefly: windows-install
	$(WINDOWS)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal $(TESTS)
else
test-windows test-windows-briefly:
	@echo "$@ is skipped: Wine runs Windows's x86-64 programs only on x86-64, and this is $(MACHINE)"
endif

$(WINDOWS)/ready: make/windows-python.sh pyproject.toml | .venv/ready clang micromamba
	$(call debian,wine,wine wine64)
	make/windows-python.sh $(WINDOWS) $(WINDOWS_RELEASE)
	$(WINDOWS)/builder/bin/python -m pip install -q --no-compile --group backend
	$(FOR_WINDOWS) --target $(WINDOWS)/libraries -r pyproject.toml --group portable polars scikit-learn==$(SKLEARN_RELEASE)
	touch $@

# A real wheel, of the stable ABI.
windows-install: $(WINDOWS)/ready
	rm -rf $(WINDOWS)/dist
	PATH="$(CURDIR)/$(BIN):$$PATH" MINGW=$(WINDOWS)/builder _PYTHON_HOST_PLATFORM=win-amd64 \
		$(WINDOWS)/builder/bin/python -m pip wheel -q --no-build-isolation --no-deps -w $(WINDOWS)/dist \
		-Cbuild-dir=$(WINDOWS)/cmake -Ccmake.toolchain-file=$(CURDIR)/make/windows.cmake \
		-Ccmake.define.SKLEARNEX_UXL_WIDTHS="$(WIDTHS)" -Ccmake.define.SKBUILD_SOSABI= \
		-Ccmake.define.Python_INCLUDE_DIR=$(WINDOWS)/windows/include \
		-Ccmake.define.Python_LIBRARY=$(WINDOWS)/windows/libs/python$(subst .,,$(WINDOWS_RELEASE)).lib \
		-Ccmake.define.Python_SABI_LIBRARY=$(WINDOWS)/windows/libs/python3.lib .
	$(FOR_WINDOWS) --target $(WINDOWS)/windows/Lib/site-packages --no-deps --reinstall $(WINDOWS)/dist/*.whl
