PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs atlas reports bench format

demo: $(VENV)/.installed
	@$(BIN)/mapdiff demo

test: lint $(VENV)/.programs
	PATH="$(abspath $(VENV))/tools/bin:$$PATH" $(BIN)/pytest -n 2

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.installed
	$(BIN)/python docs/make_protocols.py
	$(BIN)/python docs/make_python.py

atlas: $(VENV)/.installed
	$(BIN)/python reports/make_atlas.py

bench: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet -e '.[bench]'
	$(BIN)/python benchmarks/run.py $(ARGS)

reports: atlas $(VENV)/.installed-dev
	$(BIN)/python reports/make_study.py
	rm -rf reports/sample
	$(BIN)/mapdiff report harness/mapdiff/demo/gt.json harness/mapdiff/demo/dt.json \
		--title "The demo's street scenes" --out reports/sample
	rm reports/sample/.written-by-mapdiff

format: $(VENV)/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	@$(BIN)/python -m compileall -q harness
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	@$(BIN)/python -m compileall -q harness
	@touch $@ $(VENV)/.installed

# Programs that some tests drive. A test whose program is missing says so and is skipped, except in CI.
$(VENV)/.programs: Makefile | $(BIN)/python
	-command -v actionlint || test -x $(VENV)/tools/bin/actionlint \
		|| micromamba create --quiet --yes --prefix $(abspath $(VENV))/tools --channel conda-forge actionlint
	-command -v chromium || { test "$$CI" && apt-get update -qq && apt-get install -qq -y chromium; }
	@touch $@
