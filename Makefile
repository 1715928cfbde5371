PYTHON ?= python3
BIN := .venv/bin
DEMO ?= demo-case-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test lint test-slow test-sdv test-install bench

demo: .venv/installed
	$(BIN)/fids demo $(DEMO)

test: .venv/tools
	$(BIN)/pytest -n auto --dist loadfile -m "not sdv and not slow"

test-slow: .venv/tools
	$(BIN)/pytest -n auto --dist loadfile -m "slow and not sdv"

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-sdv: .venv-sdv/installed
	.venv-sdv/bin/pytest -m sdv tests/synthesis tests/study

test-install: .venv/tools
	PYTHON=$(BIN)/python .ci/check-install

bench: .venv/tools .venv-sdv/installed .venv-peers/installed
	$(BIN)/python -m benchmarks $(BENCH)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/tools: .venv/installed
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@

# Set TORCH to a CPU build, or pip takes a CUDA build of several gigabytes on Linux.
TORCH ?= torch
.venv-sdv/installed: pyproject.toml
	$(PYTHON) -m venv .venv-sdv
	.venv-sdv/bin/pip install --quiet $(TORCH)
	.venv-sdv/bin/pip install --quiet --editable '.[sdv]' pytest hypothesis
	touch $@

.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement benchmarks/peers.txt
	touch $@
