# Each target sets up what it needs in a virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# With UV set to the path of uv, it installs in place of pip, and far sooner.
INSTALL = $(if $(UV),$(UV) pip install -q --python $(VENV),$(BIN)/pip install -q)

.PHONY: report lab book test lint notebooks test-pandas3 test-oldest test-wheel test-databases

report: $(VENV)/.base
	@$(BIN)/survivorship report $(if $(FILE),"$(FILE)") $(ARGS)

lab: $(VENV)/.course
	$(BIN)/jupyter lab notebooks

# A warning, such as one for a broken link, fails the build.
book:
	$(MAKE) VENV=$(VENV)-book $(VENV)-book/.book
	rm -rf build/book build/sphinx
	$(VENV)-book/bin/sphinx-build -q -W --keep-going -c docs/book -d build/sphinx . build/book
	@echo "The book is at build/book/index.html"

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
	$(MAKE) VENV=$(VENV)-pandas3 PINS="'pandas>=3' lifelines==0.30.0" $(VENV)-pandas3/.test
	$(VENV)-pandas3/bin/pytest -q

# Every library at the lower bound that pyproject.toml gives it. The oldest need Python 3.11.
test-oldest:
	mkdir -p build
	$(PYTHON) tests/checks/oldest.py > build/oldest.txt
	$(MAKE) VENV=$(VENV)-oldest PINS="-c build/oldest.txt jupyterlab" $(VENV)-oldest/.test
	$(VENV)-oldest/bin/jupyter lab --version
	$(VENV)-oldest/bin/pytest -q

test-wheel:
	PYTHON=$(PYTHON) bash tests/checks/installs.sh

# Needs Java, and PostgreSQL's server programs.
test-databases: $(VENV)/.test
	$(INSTALL) 'ibis-framework[postgres,pyspark]' 'psycopg[binary]'
	PYTEST=$(BIN)/pytest bash tests/checks/databases.sh

$(BIN)/pip:
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	@$(INSTALL) -e . >&2
	@touch $@

$(VENV)/.course: pyproject.toml | $(BIN)/pip
	$(INSTALL) -e '.[course]'
	@touch $@

$(VENV)/.book: pyproject.toml | $(BIN)/pip
	$(INSTALL) -e '.[book]'
	@touch $@

PINS ?= 'lifelines>=0.30.3'
$(VENV)/.test: pyproject.toml | $(BIN)/pip
	$(INSTALL) -e '.[database,test]' $(PINS)
	@touch $@
