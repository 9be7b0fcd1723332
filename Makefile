# Ray, orjson and scikit-image have no build for a later one yet.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
STUBS ?= proto
# The programs that tests/full starts. Point it at a folder that has them to skip the download.
export TEST_TOOLS ?= $(CURDIR)/.tools

# Its CPU build is taken where pip can find one. The usual Linux build brings gigabytes of CUDA.
TORCH ?= torch==2.16.0
WITH_MODELS := $(findstring dinov2,$(FEATURES))$(findstring siglip,$(FEATURES))

.PHONY: run test test-full lint stubs lock bench clean

# `exec`, so that a signal which make passes on reaches the server itself.
run: export PHOTOS_AS_TYPED := $(value PHOTOS)
run: $(VENV)/.product $(if $(WITH_MODELS),$(VENV)/.learned)
	@exec $(BIN)/pitviper serve $(if $(FEATURES),--features "$(FEATURES)") $(if $(value PHOTOS),-- "$$PHOTOS_AS_TYPED",--demo)

test: $(VENV)/.development
	$(BIN)/pytest -q --ignore=tests/full --numprocesses auto --maxprocesses 4 --dist loadfile

test-full: $(VENV)/.full
	@.ci/install-tools
	$(BIN)/pytest -q tests/full

lint: $(VENV)/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: $(VENV)/.development
	PATH="$(abspath $(BIN)):$$PATH" python -m grpc_tools.protoc -Iproto --python_out=$(STUBS) \
		--mypy_out=quiet:$(STUBS) proto/pitviper/proto/v1/*.proto

bench: $(VENV)/.peers $(VENV)/.learned
	$(BIN)/python -m benchmarks --data "$(DATA)" $(ARGS)

lock: COMPILE = $(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) --custom-compile-command "make lock" $(ARGS)
lock: $(VENV)/.created
	$(BIN)/python -m pip install --quiet uv
	$(COMPILE) pyproject.toml --group dev -o requirements.lock
	echo torch >$(VENV)/unlocked.txt
	$(COMPILE) pyproject.toml --all-extras --excludes $(VENV)/unlocked.txt --constraint requirements.lock -o requirements-full.lock
	$(COMPILE) --group bench --constraint requirements.lock --constraint requirements-full.lock -o requirements-bench.lock

clean:
	find . -name __pycache__ -not -path "./$(VENV)/*" -prune -exec rm -r {} +

# Only an environment that this rule made is cleared.
$(VENV)/.created: .python-version
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(PYTHON_VERSION)".split("."))))' 2>/dev/null || \
		{ echo "Pitviper needs Python $(PYTHON_VERSION). Install it, or name it: make PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv $(if $(wildcard $@),--clear) $(VENV)
	@touch $@

$(VENV)/.product: pyproject.toml requirements.lock $(VENV)/.created
	@echo "Installing Pitviper into $(VENV) ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable .
	@touch $@

$(VENV)/.development: $(VENV)/.product
	@echo "Installing the test tools ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements.lock
	@touch $@

$(VENV)/.learned: requirements-full.lock $(VENV)/.product
	@echo "Installing $(TORCH) and transformers ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check "$(TORCH)+cpu" 2>/dev/null || \
		$(BIN)/python -m pip install --quiet --disable-pip-version-check "$(TORCH)"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements-full.lock --editable ".[learned]"
	@touch $@

$(VENV)/.peers: requirements-bench.lock $(VENV)/.development
	@echo "Installing the engines that the benchmarks compare with ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements-bench.lock
	@touch $@

$(VENV)/.full: requirements-full.lock $(VENV)/.development $(VENV)/.learned
	@echo "Installing the extras ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements-full.lock
	@touch $@
