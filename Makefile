PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest
BIOME := .venv/node_modules/.bin/biome
# The folder with data/ and baselines/, which cannot be redistributed (docs/performance.md).
SHARED ?= ../shared
PYTORCH_VENV := .venv/pytorch
MINIMUM_VENV := .venv/minimum-versions
# The tests of the packages that call the most third-party code, and a run of the whole workflow.
MINIMUM_TESTS := tests/analysis/metadata tests/config tests/embedding tests/estimator \
	tests/readers tests/report tests/storage tests/text tests/workflow/test_run.py

.PHONY: setup setup-slurm run test lint format test-browser test-crash test-encoder test-install test-long test-minimum-versions test-pytorch test-slurm bench bench-quality bench-categories bench-passages bench-report bench-scale bench-studies bench-scheme

setup: .venv/installed

.venv/installed: pyproject.toml envs/requirements.txt
	$(PYTHON) -m venv .venv
	$(PIP) install --constraint envs/requirements.txt --editable .
	$(BIN)/python -c 'from docprism.workflow.runtime.warmup import warm_up_libraries; warm_up_libraries()'  # compiles
	touch $@

.venv/tools: .venv/installed envs/development.txt
	$(PIP) install --constraint envs/requirements.txt --requirement envs/development.txt
	touch $@

# The linter of the report's script, and the accessibility check.
.venv/page-tools: .venv/installed envs/page-tools.txt
	npm install --prefix .venv --no-save --no-package-lock --no-audit --no-fund $$(cat envs/page-tools.txt)
	touch $@

setup-slurm: setup
	$(PIP) install --constraint envs/requirements.txt --editable '.[slurm]'

run: setup
	$(BIN)/snakemake --cores all --quiet rules host
	@echo "The results are in $(CURDIR)/results; open report.html there."

test: .venv/tools
	$(PYTEST) --numprocesses 2 --dist loadscope

test-browser: .venv/page-tools

test-long: .venv/tools
	$(PYTEST) --numprocesses 2 -m long

test-browser test-crash test-encoder test-install: test-%: .venv/tools
	$(PYTEST) -m $*

# Pins each lower bound in pyproject.toml. uv's lowest-direct resolution would silently take a
# later release wherever two bounds conflict.
test-minimum-versions: .venv/tools
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(MINIMUM_VENV)
	sed -nE '/^dependencies/,/^]/s/^ +"([^>]+)>=([^,"]+).*/\1==\2/p' pyproject.toml >$(MINIMUM_VENV)/pins.txt
	$(BIN)/uv pip install --quiet --python $(MINIMUM_VENV) --editable . \
		--requirement $(MINIMUM_VENV)/pins.txt --requirement envs/development.txt
	$(MINIMUM_VENV)/bin/python -m pytest --numprocesses 2 --dist loadscope $(MINIMUM_TESTS)

# transformers needs another release of tokenizers, so the extra gets an environment of its own,
# which takes all other packages from .venv.
test-pytorch: .venv/tools
	$(BIN)/python -m venv --without-pip $(PYTORCH_VENV)
	echo $(CURDIR)/.venv/lib/python3*/site-packages >$$(echo $(PYTORCH_VENV)/lib/python3*)/site-packages/base.pth
	$(PYTORCH_VENV)/bin/python -m pip install --quiet --no-compile --constraint envs/encoders.txt --editable '.[encoders]'
	PYTHONDONTWRITEBYTECODE= $(PYTORCH_VENV)/bin/python -m pytest -m pytorch tests/embedding

test-slurm: .venv/tools setup-slurm
	bash tests/workflow/one_node_slurm.sh $(PYTEST) -m slurm

lint: .venv/tools .venv/page-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint
	$(BIOME) check --error-on-warnings

format: .venv/tools .venv/page-tools
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile workflow
	$(BIOME) check --write

bench: .venv/tools
	$(PIP) install --requirement envs/peers.txt
	$(BIN)/python benchmarks/speed.py $(SHARED) $(PARTS)
	$(if $(PARTS),,$(BIN)/python benchmarks/scale.py $(SHARED))

bench-quality: .venv/tools
	$(PIP) install --requirement envs/peers.txt
	$(BIN)/python benchmarks/quality.py $(SHARED) $(PARTS)

bench-categories: .venv/tools
	$(BIN)/python benchmarks/categories.py $(SHARED) $(PARTS)

bench-passages: .venv/tools
	$(BIN)/python benchmarks/passages.py $(SHARED) $(PARTS)

bench-scale: .venv/tools
	$(BIN)/python benchmarks/scale.py $(SHARED) $(PARTS)

bench-studies: .venv/tools
	$(PIP) install --requirement envs/peers.txt
	$(BIN)/python benchmarks/studies.py $(SHARED) $(PARTS)

bench-scheme: .venv/tools
	$(BIN)/python benchmarks/scheme.py $(SHARED) $(PARTS)

bench-report: .venv/tools
	$(BIN)/python benchmarks/report.py $(SHARED)
