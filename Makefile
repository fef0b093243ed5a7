# Every target does its own set-up. Heavy outside tools go to one cache folder.

PYTHON ?= python3
SCENARIO ?= graz
MINUTES ?= 20
SEED ?= 1
CPU_SECONDS ?= 60
VENV := .venv
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/archistar/tools
SOURCES := $(shell find postproc qkd proxy fpga/driver fpga/fleet testbed -type f \
	! -name '*.pyc' ! -name '*.so') Cargo.toml Cargo.lock pyproject.toml
SCRIPTS := $(wildcard */benches/*.py fpga/re*/*.py fpga/picnic/*.py meta-archistar/reference/*.py \
	meta-archistar/scripts/*.py)
# Many tests wait more than they compute. Those of one file share their servers.
PYTEST := pytest --numprocesses 3 --dist loadfile

export PATH := $(CURDIR)/$(VENV)/bin:$(PATH):/usr/sbin:$(TOOLS)/bin
# With these, pip and cargo share one build, and none of it needs libpython.
export PYO3_BUILD_EXTENSION_MODULE := 1
export PYO3_PYTHON := $(CURDIR)/$(VENV)/bin/python
export AWS_EC2_METADATA_DISABLED := true
# OpenSSL is built from source unless the system's has ML-KEM.
ifeq ($(shell pkg-config --atleast-version=3.5 openssl 2>/dev/null && echo new),new)
export OPENSSL_NO_VENDOR := 1
endif

.PHONY: help demo testbed test test-slow test-arm soak fuzz lint bench image reference-image image-test \
	bitstream install dist tools prerequisites clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: install ## Send a DICOM image between two hospitals over six emulated QKD links
	@rm -rf build/demo
	archistar demo --out build/demo --bucket its --bucket bulk

testbed: install ## Run the Graz field trial across ns-3 (Debian, as root), or SCENARIO=...
	if [ $$(id -u) = 0 ]; then .ci/packages; fi
	archistar testbed run $(SCENARIO) --out build/testbed

test: lint ## Run the linters and every quick test
	cargo test --locked --release --workspace
	$(PYTEST)

test-slow: install tools ## Run the other scenarios, every FPGA configuration and the Cortex-M
	if [ $$(id -u) = 0 ]; then .ci/packages gcc-arm-none-eabi qemu-system-arm; fi
	$(PYTEST) -m slow --ignore meta-archistar

soak: install $(VENV)/.test-group ## Run a network under load and faults, for MINUTES=20 with SEED=1
	@rm -rf build/soak
	PYTHONPATH=testbed/tests python -m soak --minutes $(MINUTES) --seed $(SEED) --out build/soak

fuzz: | $(VENV)/bin/pip prerequisites ## Fuzz each parser, or TARGETS=..., for CPU_SECONDS=60
	if [ $$(id -u) = 0 ]; then .ci/packages clang libclang-rt-dev procps; fi
	testbed/fuzz/run $(CPU_SECONDS) $(TARGETS)

lint: $(VENV)/.test-group ## Run rustfmt, clippy, ruff, mypy and Verilator's lint
	@# The downloads overlap the build.
	$(MAKE) --jobs 2 install tools
	cargo fmt --all --check
	cargo clippy --locked --release --workspace --all-targets -- -D warnings
	ruff format --check .
	ruff check .
	mypy -p archistar
	mypy $(SCRIPTS)
	$(MAKE) -C fpga lint

bench: install tools $(VENV)/.bench-group ## Measure each part beside its peer
	ARCHISTAR_ISAL=$(TOOLS)/lib/libisal.so.2 cargo bench --locked --workspace --bench '*'
	set -e; for bench in */benches/*.py; do python $$bench; done

test-arm: ## Test the vector kernels and the stored formats on emulated ARM (Debian, as root)
	.ci/armv7 archistar-gf256 archistar-hashing archistar-ldpc
	ARM=aarch64 .ci/armv7 archistar-gf256 archistar-hashing archistar-ldpc
	$(MAKE) -C meta-archistar format-test

image: install ## Build the appliance's image with Yocto (never yet run)
	$(MAKE) -C meta-archistar $@

reference-image: install ## Build the same appliance from Debian's packages
	$(MAKE) -C meta-archistar $@

image-test: install $(VENV)/.test-group ## Boot that image on QEMU, use it and update it
	$(MAKE) -C meta-archistar $@

bitstream: ## Build the FPGA's bitstream with Vivado (never yet run)
	$(MAKE) -C fpga/vivado $@

install: $(VENV)/.installed ## Build the programs and the Python package into .venv

# setuptools puts the NOTICE file into both, beside the licence.
dist: $(VENV)/.dist-group NOTICE-crates.yaml ## Build the sdist and the wheel, with the crates' licence notices
	MAKEFLAGS= python -m build --quiet

NOTICE-crates.yaml: Cargo.lock
	cargo install --quiet --locked --debug --root $(TOOLS) 'cargo-bundle-licenses@^5'
	RUST_LOG=error cargo bundle-licenses --format yaml --output $@

tools: $(VENV)/.test-group
	.ci/tools >/dev/null
	if [ $$(id -u) = 0 ]; then .ci/packages; fi

clean: ## Remove all that was built
	rm -rf $(VENV) build dist target *.egg-info NOTICE-crates.yaml fpga/build firmware/build \
		meta-archistar/build

$(VENV)/.installed: $(SOURCES) | $(VENV)/bin/pip prerequisites
	@echo "Building Archistar. The first build takes about a quarter of an hour on two cores."
	@rm -rf build/lib* build/bdist* build/scripts*
	MAKEFLAGS= pip install --quiet --disable-pip-version-check .
	@touch $@

$(VENV)/.%-group: pyproject.toml | $(VENV)/bin/pip
	python -m pip install --quiet --upgrade 'pip>=25.1'
	pip install --quiet --group $*
	@touch $@

$(VENV)/bin/pip: | prerequisites
	$(PYTHON) -m venv $(VENV)

prerequisites:
	@.ci/prerequisites $(PYTHON)
