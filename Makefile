# Needs Python 3.11 or later, make, and OpenMP for LightGBM: libgomp1 on Debian, Homebrew's libomp on macOS.
# requirements.txt pins every version that is installed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.txt

.PHONY: demo test test-fits test-rest lint

demo: .venv/.runs
	$(BIN)/decoct demo

# The tests' jobs are too small to share between cores, so two halves run side by side on one thread each.
FITS := $(addprefix tests/core/,methods job evaluation learners)
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -p no:cacheprovider

test: .venv/.tests
	$(MAKE) --jobs=2 --keep-going test-fits test-rest

test-fits: .venv/.tests
	$(PYTEST) $(FITS)

test-rest: .venv/.tests
	$(PYTEST) $(addprefix --ignore=,$(FITS))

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
