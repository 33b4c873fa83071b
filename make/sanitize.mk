# The tests of bad input, on kernels and bindings built with AddressSanitizer and UBSan. Needs GCC.
SANITIZE := build/sanitize
SANITIZE_FLAGS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS -g1
# The last -O counts, and the kernels' own -O2 follows CMAKE_CXX_FLAGS.
SANITIZE_COMPILE := <CMAKE_CXX_COMPILER> <DEFINES> <INCLUDES> <FLAGS> -O1 -o <OBJECT> -c <SOURCE>
SANITIZE_TESTS ?= tests/kernels tests/bindings/test_inputs.py tests/bindings/test_bad_input.py \
	$(wildcard tests/estimators/test_awkward_*.py) tests/estimators/test_edited_models.py
# Python is not instrumented, so the runtime is preloaded, with the C++ library whose `throw` it wraps.
# Python never frees all that it holds, and a request that is too large should fail as it usually does.
SANITIZE_RUN = LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:hard_rss_limit_mb=8192:malloc_context_size=4 \
	UBSAN_OPTIONS=print_stacktrace=1

.PHONY: test-sanitize install-sanitized

# A report ends the process, so it must not be held back with the captured output.
test-sanitize: install-sanitized
	$(SANITIZE_RUN) $(SANITIZE)/bin/python -m pytest -q --capture=sys $(SANITIZE_TESTS)

install-sanitized: $(SANITIZE)/ready
	PATH="$(CURDIR)/$(SANITIZE)/bin:$$PATH" $(SANITIZE)/bin/python -m pip install -q --no-build-isolation \
		-Cbuild-dir=$(SANITIZE)/objects -Ccmake.build-type=Sanitize -Cinstall.strip=false \
		-Ccmake.define.SKLEARNEX_UXL_WIDTHS="$(WIDTHS)" -Ccmake.define.CMAKE_CXX_FLAGS="$(SANITIZE_FLAGS)" \
		-Ccmake.define.CMAKE_CXX_COMPILE_OBJECT="$(SANITIZE_COMPILE)" .

$(SANITIZE)/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q 'pip>=25.1'
	$(@D)/bin/python -m pip install -q --no-compile --group build --group test
	touch $@
