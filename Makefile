PYTHON ?= python3
BIN := .venv/bin
ACTIONLINT_VERSION := 1.7.12
ACTIONLINT := build/actionlint-$(ACTIONLINT_VERSION)/bin/actionlint

.PHONY: run test test-hosts test-ui test-agents test-disks test-windows lint-workflow lint soak bench

run: .venv/.run
	@$(BIN)/python examples/first_run.py

test: .venv/.dev
	$(BIN)/python -m pytest -n auto -q

test-hosts: .venv/.dev
	tests/gitea/run $(BIN)/python -m pytest -q -m hosts tests/gitea

test-ui: .venv/.ui
	$(PYTHON) -m venv build/installed
	build/installed/bin/python -m pip install -q .
	tests/ui/run $(BIN)/python -m pytest -n auto -q -m ui tests/ui

test-agents: .venv/.dev
	tests/agents/run $(BIN)/python -m pytest -q -m agents tests/agents

test-disks: .venv/.dev
	tests/disks/run $(BIN)/python -m pytest -q -m disks tests/disks --timeout 0

test-windows: .venv/.dev
	tests/windows/run $(BIN)/python -m pytest -q -m windows tests/windows --timeout 900

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for system in linux darwin win32; do $(BIN)/mypy --platform $$system --cache-dir .mypy_cache/$$system || exit; done
	$(BIN)/lint-imports --no-cache

lint-workflow: $(ACTIONLINT)
	$(ACTIONLINT) .github/workflows/*.yml

soak: .venv/.dev
	$(BIN)/python -m pytest -n auto -q -m soak --timeout 0
	$(BIN)/python -m pytest -n auto -q -m hypothesis --hypothesis-profile long --timeout 0

bench: .venv/.dev
	$(BIN)/python -m benchmarks.peers

$(ACTIONLINT):
	@command -v micromamba >/dev/null || { echo "micromamba is missing, and is needed to install actionlint from conda-forge" >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(abspath $(@D)/..)" --override-channels --channel conda-forge actionlint=$(ACTIONLINT_VERSION)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "syncd needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	@touch $@ .venv/.run

.venv/.ui: .venv/.dev
	$(BIN)/python -m pip install -q -e '.[dev,ui-tests]'
	@touch $@
