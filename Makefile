# `make` builds benchlake and runs it on the sample; `make test` runs the tests. Both use one quick build.
# PROFILE=release gives the fast binary, after a much longer build.
PROFILE ?= dev
CARGO_TARGET_DIR ?= target
export CARGO_TARGET_DIR
PYTHON ?= python3

TARGET := $(abspath $(CARGO_TARGET_DIR))
CARGO_FLAGS := --locked --profile $(PROFILE)
BENCHLAKE := "$(TARGET)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))/benchlake"
# What the tests need besides Rust is installed here, out of the way.
TOOLS := $(TARGET)/tools
VENV := $(TOOLS)/venv
export BENCHLAKE_TEST_PYTHON ?= $(VENV)/bin/python

# `cargo fmt` would miss the modules that a macro declares.
RUSTFMT := rustfmt --edition 2024 $$(find src tests -name '*.rs')

.PHONY: all build land bronze silver gold verify install test test-services test-live soak format lint lint-workflows bench dist sample docs
.NOTPARALLEL:

all: build
	$(BENCHLAKE) run $(SRC)

build:
	cargo build $(CARGO_FLAGS)

land: build
	$(if $(SRC),,$(error Say what to land: make land SRC=path/to/results))
	$(BENCHLAKE) land $(SRC)

bronze silver gold verify: build
	$(BENCHLAKE) $@

install:
	cargo install --locked --path .

# Installs a requirements file into the tools' environment, once for each content that it has.
define pip_install
	@test -x "$(VENV)/bin/pip" || $(PYTHON) -m venv "$(VENV)"
	@cmp -s $(1) "$(VENV)/$(subst /,-,$(1))" || \
		{ echo "Installing $(1)" && "$(VENV)/bin/pip" install --quiet -r $(1) && cp $(1) "$(VENV)/$(subst /,-,$(1))"; }
endef

SERVICE_TESTS := archives::an_archive_in_a_bucket browser:: s3:: s3_faults:: s3_replies:: s3_upkeep:: spark::
SKIP_OTHERS := $(addprefix --skip ,$(SERVICE_TESTS) live:: soak)

# `cargo test` reports as ignored what needs Python or ../shared. The second line runs what this machine can of that.
test:
	$(call pip_install,tests/python/requirements.txt)
	cargo test $(CARGO_FLAGS)
	cargo test $(CARGO_FLAGS) --test it -- --ignored $(if $(wildcard ../shared/corpus),$(SKIP_OTHERS),::python_)

# The tests that need a browser, an S3 server or Spark. Each starts its own, on loopback.
test-services:
	$(call pip_install,tests/python/requirements.txt)
	$(call pip_install,tools/requirements.txt)
	tools/install-services.sh "$(TOOLS)"
	tools/install-programs.sh "$(TOOLS)" weed=seaweedfs
	BENCHLAKE_TEST_WEED="$$(command -v weed || echo "$(TOOLS)/programs/bin/weed")" NODE_PATH="$(TOOLS)/node_modules" \
		cargo test $(CARGO_FLAGS) --test it -- --ignored $(SERVICE_TESTS) $(if $(wildcard ../shared/corpus),,--skip corpus)

# Drives a real llama.cpp server with AIPerf, on loopback. The first time, it installs both and a small model.
test-live:
	PYTHON="$(PYTHON)" tools/install-live.sh "$(TOOLS)"
	BENCHLAKE_TEST_TOOLS="$(TOOLS)" cargo test $(CARGO_FLAGS) --test it -- --ignored live::

soak:
	cargo test $(CARGO_FLAGS) --test it -- --ignored soak

format:
	$(RUSTFMT)

lint:
	$(call pip_install,tests/python/requirements.txt)
	$(call pip_install,tools/requirements.txt)
	$(RUSTFMT) --check
	cargo clippy --locked --all-targets -- -D warnings
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy"

lint-workflows:
	tools/install-programs.sh "$(TOOLS)" actionlint shellcheck
	PATH="$$PATH:$(TOOLS)/programs/bin" && actionlint && shellcheck .ci/run .github/gate/*.sh tools/*.sh

# For example: make bench ARGS="--parts peers incremental"
bench:
	$(call pip_install,tests/python/requirements.txt)
	cargo build --locked --release
	"$(VENV)/bin/python" tools/bench.py "$(TARGET)/release/benchlake" "$(TARGET)/bench" $(ARGS)

# Zig links against an old glibc, whichever this machine has.
PORTABLY := $(if $(filter Linux,$(shell uname)),--zig --compatibility manylinux_2_28)

# Builds the wheel into dist/, checks it, and tries it in a fresh environment.
dist:
	$(call pip_install,tools/dist-requirements.txt)
	rm -rf dist "$(TOOLS)/trial"
	PATH="$(VENV)/bin:$$PATH" MACOSX_DEPLOYMENT_TARGET=11.0 maturin build --release $(PORTABLY) --out dist
	"$(VENV)/bin/python" tools/check_wheel.py dist/*.whl
	$(PYTHON) -m venv "$(TOOLS)/trial/venv"
	"$(TOOLS)/trial/venv/bin/pip" install --quiet --no-index dist/*.whl
	cd "$(TOOLS)/trial" && venv/bin/benchlake init --sample && venv/bin/benchlake run && venv/bin/benchlake verify

# Makes data/landing, gold/ and the copy for `init --sample` anew. A folder in SRC replaces the source of its name.
sample: build
	rm -rf "$(TOOLS)/sample"
	$(PYTHON) tools/make_sample.py "$(TOOLS)/sample" $(SRC)
	rm -rf data/landing data/lakehouse gold
	$(BENCHLAKE) run --strict "$(TOOLS)"/sample/*
	$(PYTHON) tools/pack_sample.py

# Writes the pages that are generated from declarations.
docs:
	BENCHLAKE_WRITE_DOCS=1 cargo test $(CARGO_FLAGS) --lib reference::
