# Other Pythons, and macOS's compiler and C++ library. See docs/development/testing.md.
.PHONY: test-python3.14 test-python3.14t test-clang test-clang-arm check-macos check-workflows clang libc++ micromamba

AS_MACOS := PYTHONPATH="$(CURDIR)/tests/platforms/as_macos"
# $(call install_in,FOLDER) and $(call test_in,FOLDER) use the environment FOLDER/venv.
install_in = PATH="$(CURDIR)/$(BIN):$$PATH" $(1)/venv/bin/python -m pip install -q --no-build-isolation \
	-Cbuild-dir=$(1)/cmake -Ccmake.define.SKLEARNEX_UXL_WIDTHS="$(WIDTHS)"
test_in = PYTHONDONTWRITEBYTECODE= $(1)/venv/bin/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

test-python3.14 test-python3.14t: test-%: build/%/ready
	$(call install_in,build/$*) .
	$(call test_in,build/$*) $(TESTS)

build/python3.14/ready: INTERPRETER := python=3.14 python-gil
build/python3.14/ready: FRAMES := polars
build/python3.14t/ready: INTERPRETER := python-freethreading=3.14
build/python3.14/ready build/python3.14t/ready: pyproject.toml | .venv/ready micromamba
	rm -rf $(@D)
	micromamba create -q -y -p $(CURDIR)/$(@D)/python -c conda-forge $(INTERPRETER)
	$(@D)/python/bin/python -m venv $(@D)/venv
	$(UV_INSTALL) --python $(@D)/venv -r pyproject.toml --group build --group portable $(FRAMES)
	touch $@

micromamba:
	@command -v micromamba >/dev/null || { echo "This target needs micromamba, for conda-forge's packages." >&2; exit 1; }

clang:
	$(call debian,clang++-19,clang-19)
	$(call debian,ld.lld-19,lld-19)
	$(call debian,llvm-rc-19,llvm-19)

# oneDAL's libraries need libstdc++, and macOS has no oneDAL either.
test-clang: build/clang/ready
	CXX=clang++-19 CXXFLAGS=-stdlib=libc++ $(call install_in,build/clang) -Ccmake.define.SKLEARNEX_UXL_ONEDAL=OFF .
	$(AS_MACOS) $(call test_in,build/clang) -k 'not onedal' $(TESTS)

build/clang/ready: pyproject.toml | .venv/ready clang libc++
	$(PYTHON) -m venv $(@D)/venv
	$(UV_INSTALL) --python $(@D)/venv -r pyproject.toml --group backend --group portable polars
	touch $@

libc++:
	test -e /usr/lib/llvm-19/lib/libc++.so || $(call apt_install,libc++-19-dev libc++abi-19-dev)

ifeq ($(MACHINE),aarch64)
test-clang-arm: test-clang
else
test-clang-arm: clang libc++
	$(AS_MACOS) LDFLAGS="-fuse-ld=lld -L$(CURDIR)/build/clang-arm/root/usr/lib/llvm-19/lib" $(MAKE) test-arm \
		ARM=build/clang-arm ARM_PACKAGES="libc++-19-dev libc++abi-19-dev" ARM_CXX=clang++-19 \
		ARM_CXXFLAGS="--target=aarch64-linux-gnu -stdlib=libc++"
endif

# Each source, against macOS's own headers, where int64_t and ptrdiff_t are different types. Zig brings them.
MACOS := $(CURDIR)/build/macos
check-macos: $(MACOS)/ready clang libc++
	find cpp/native -name '*.cpp' | xargs -n 1 -P $$(nproc) clang++-19 --target=arm64-apple-macos11 -fsyntax-only \
		-std=c++20 -Wall -Wextra -Werror -DKERNELS_MODULE=kernels -I cpp/native -nostdlibinc \
		-isystem /usr/lib/llvm-19/include/c++/v1 -isystem $$(clang++-19 -print-resource-dir)/include \
		-isystem $(MACOS)/zig/lib/zig/libc/include/any-macos-any -isystem $(MACOS)/python/include/python3.12 \
		-isystem $$($(BIN)/python -m nanobind --include_dir)

$(MACOS)/ready: | .venv/ready micromamba
	micromamba create -q -y -p $(MACOS)/zig -c conda-forge zig=0.15
	micromamba create -q -y -p $(MACOS)/python --platform osx-arm64 -c conda-forge python=3.12
	touch $@

check-workflows: build/actionlint/ready
	PATH="$(CURDIR)/build/actionlint/bin:$$PATH" actionlint

build/actionlint/ready: | micromamba
	micromamba create -q -y -p $(CURDIR)/$(@D) -c conda-forge actionlint
	touch $@
