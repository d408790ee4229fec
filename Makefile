# make            the library and tools, as the prefix build/prefix
# make demo       an N-body simulation; needs only Rust and a C++ compiler
# make test       installs what the checks need, and runs them all
# make bench      measures against the peers that are present; BENCH=--help lists the options
# make install    PREFIX=dir, and DESTDIR for packagers
# make package    a relocatable archive and Debian packages, in build/packages
# make lint       the formatters and linters alone
# make header     regenerates include/oxsycl/oxsycl.h

PREFIX ?= /usr/local
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
PYTHON ?= python3

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
RELEASE := $(CARGO_TARGET_DIR)/release
STAGE := build/prefix
LIBRARY := $(STAGE)/lib/liboxsycl.so.1
PACKAGE := $(STAGE)/lib/cmake/OxSYCL
WITH_TOOLS := . build/tools/env &&
PYTEST := pytest -q -n $$(nproc)

# Only oxsycl-c++ needs LLVM. This is looked up late, because `make test` may have just installed it.
LLVM_SYS_221_PREFIX ?= $(shell llvm-config-22 --prefix 2>/dev/null)

.PHONY: all runtime ls compiler demo tools test lint bench header install package clean FORCE

all: runtime ls compiler

runtime: $(LIBRARY) $(STAGE)/lib/libsycl.so $(STAGE)/include $(STAGE)/lib/pkgconfig/oxsycl.pc \
	$(STAGE)/lib/oxsycl/mkl \
	$(PACKAGE)/OxSYCLConfig.cmake $(PACKAGE)/OxSYCLConfigVersion.cmake

# Cargo optimises across crates only when an archive is the sole output.
$(RELEASE)/liboxsycl.a: FORCE
	$(CARGO) rustc --locked --release -p oxsycl --lib --crate-type staticlib

# Rust cannot give a shared library's symbols versions, so the archive is linked here.
$(LIBRARY): $(RELEASE)/liboxsycl.a src/exports.map
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) -o $@.new -Wl,-soname,$(@F),--version-script=src/exports.map \
	  -Wl,-z,nodelete,-z,relro,-Bsymbolic,--gc-sections,--no-undefined,--as-needed,--strip-debug \
	  -Wl,--whole-archive $< -Wl,--no-whole-archive -lm -ldl -lpthread
	@mv $@.new $@ && ln -sf $(@F) $(@D)/liboxsycl.so

# For builds that look for DPC++'s library. What they link still asks for liboxsycl.so.1.
$(STAGE)/lib/libsycl.so: | $(LIBRARY)
	@ln -sf $(notdir $(LIBRARY)) $@

$(STAGE)/include:
	@mkdir -p $(@D) && ln -sfn ../../include $@

$(STAGE)/lib/oxsycl/mkl:
	@mkdir -p $(@D) && ln -sfn ../../../../cmake/mkl $@

$(STAGE)/lib/pkgconfig/% : cmake/%.in Cargo.toml
	@mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< > $@

$(PACKAGE)/% : cmake/%.in Cargo.toml
	@mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< > $@

ls: runtime
	$(CARGO) build --locked --release -p oxsycl-ls
	@install -Ds $(RELEASE)/oxsycl-ls $(STAGE)/bin/oxsycl-ls

compiler: runtime
ifeq ($(LLVM_SYS_221_PREFIX),)
	@echo "Leaving out oxsycl-c++: it needs Clang and LLVM 22 (clang-22, llvm-22 and llvm-22-dev)."
else
	LLVM_SYS_221_PREFIX="$(LLVM_SYS_221_PREFIX)" $(CARGO) build --locked --release -p oxsycl-driver
	@install -Ds $(RELEASE)/oxsycl-cxx $(STAGE)/bin/oxsycl-c++
endif

demo: runtime
	$(CXX) -std=c++17 -O3 -ffast-math -I$(STAGE)/include examples-cpp/nbody.cpp -o build/nbody \
	  -L$(STAGE)/lib -loxsycl '-Wl,-rpath,$$ORIGIN/prefix/lib'
	build/nbody

tools:
	@PYTHON="$(PYTHON)" bash scripts/check/install_tools.sh

# Stands in for an Intel GPU's driver, in tests only.
build/tools/libze_test.so: $(wildcard tests/mocks/level_zero/*) | tools
	$(CXX) -std=c++17 -O1 -shared -fPIC $(filter %.cpp,$^) -l:libOpenCL.so.1 -o $@

# `make tools` installs a device for each required backend, so a missing one is a failure.
test: tools build/tools/libze_test.so
	@$(MAKE) --no-print-directory all
	@$(WITH_TOOLS) $(PYTEST) --require=native_cpu,opencl,level_zero

lint: tools
	@$(WITH_TOOLS) $(PYTEST) --lint

bench: all
	@[ ! -e build/tools/env ] || { . build/tools/env; unset ZE_ENABLE_ALT_DRIVERS; }; \
	  $(PYTHON) -m scripts.bench $(BENCH)

header: tools
	$(WITH_TOOLS) cbindgen -q --config cbindgen.toml -o include/oxsycl/oxsycl.h src/header.rs

# Files are replaced, not overwritten, so programs that are running keep their library.
# libsycl.so stays out of the folders that every build searches, where it would hide Intel's, and
# never replaces a file of that name. lib/oxsycl always has it.
install: export DESTINATION = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
install: all
	mkdir -p "$$DESTINATION/lib/oxsycl"
	cp -R --remove-destination $(STAGE)/bin include "$$DESTINATION"
	cp -R --remove-destination $(addprefix $(STAGE)/lib/,liboxsycl.* cmake pkgconfig) "$$DESTINATION/lib"
	cp -R --remove-destination cmake/mkl "$$DESTINATION/lib/oxsycl"
	ln -sf ../$(notdir $(LIBRARY)) "$$DESTINATION/lib/oxsycl/libsycl.so"
ifeq ($(filter / /usr /usr/local,$(abspath $(PREFIX))),)
	cd "$$DESTINATION/lib" && { [ -e libsycl.so ] || [ -L libsycl.so ] || ln -s $(notdir $(LIBRARY)) libsycl.so; }
endif
	install -Dm644 -t "$$DESTINATION/share/doc/oxsycl" LICENSE

package: all
	$(PYTHON) -m scripts.release.package build/packages

clean:
	rm -rf build
	$(CARGO) clean
