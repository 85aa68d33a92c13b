PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNELS := $(shell grep -rl --include='*.py' njit swarmcore plugins)

.PHONY: demo test lint

demo: $(VENV)/.has-product $(VENV)/.fresh-kernels
	$(BIN)/swarmcore run ifcm-square

test: $(VENV)/.has-test $(VENV)/.fresh-kernels
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Numba keeps a compiled kernel even when one that it calls, in another file, has changed.
$(VENV)/.fresh-kernels: $(KERNELS) | $(BIN)/pip
	find swarmcore plugins -name '*.nb[ic]' -delete
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
