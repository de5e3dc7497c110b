PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-stack lint bench constraints

demo: .venv/.installed
	$(BIN)/pollwatch demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-stack: .venv/.installed-dev
	$(BIN)/pytest -m stack tests/stack

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev .venv-peers/.installed
	$(BIN)/python -m benchmarks

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .cache/pins
	.cache/pins/bin/python -m pip install --quiet --editable '.[stack,dev]'
	.cache/pins/bin/python -m pip freeze --exclude-editable > constraints.txt

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python $(INSTALL) --editable '.[stack,dev]'
	touch $@

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
