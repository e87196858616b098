# Needs Python 3.11 or later, make, and OpenMP for LightGBM: libgomp1 on Debian, Homebrew's libomp on macOS.
# requirements.txt pins every version that is installed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.txt

.PHONY: demo test lint

demo: .venv/.runs
	$(BIN)/decoct demo

test: .venv/.tests
	$(BIN)/pytest

lint: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.runs: pyproject.toml requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.tests: .venv/.runs
	$(INSTALL) --editable '.[dev]'
	touch $@
