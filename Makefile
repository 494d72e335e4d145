# Each target sets up what it needs in its own virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: report lab test lint test-pandas3 test-wheel test-databases notebooks

report: $(VENV)/.base
	@$(BIN)/survivorship report $(if $(FILE),"$(FILE)") $(ARGS)

lab: $(VENV)/.course
	$(BIN)/jupyter lab notebooks

test: $(VENV)/.test
	$(BIN)/pytest -q
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest -q --nbval --nbval-current-env notebooks

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Run the notebooks again and store their outputs.
notebooks: $(VENV)/.course
	$(BIN)/jupyter nbconvert --execute --inplace --coalesce-streams --ExecutePreprocessor.record_timing=False \
		--ExecutePreprocessor.store_widget_state=False \
		notebooks/*.ipynb notebooks/workshop/*.ipynb

# lifelines 0.30.3 holds pandas below 3, so users with pandas 3 get lifelines 0.30.0.
test-pandas3:
	$(MAKE) VENV=.venv-pandas3 PINS="'pandas>=3' lifelines==0.30.0" .venv-pandas3/.test
	.venv-pandas3/bin/pytest -q

test-wheel:
	PYTHON=$(PYTHON) bash tests/checks/installs.sh

# Needs Java, and PostgreSQL's server programs.
test-databases: $(VENV)/.test
	$(BIN)/pip install -q 'ibis-framework[postgres,pyspark]' 'psycopg[binary]'
	PYTEST=$(BIN)/pytest bash tests/checks/databases.sh

$(BIN)/pip:
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	@$(BIN)/pip install -q -e . >&2
	@touch $@

$(VENV)/.course: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[course]'
	@touch $@

PINS ?= 'lifelines>=0.30.3'
$(VENV)/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[database,test]' $(PINS)
	@touch $@
