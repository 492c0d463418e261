# Each target first installs what it needs into .venv, at the versions in constraints.txt.
# ARGS goes to the target's command: make test ARGS="-k backup", make stress ARGS="--short nodes".

PYTHON ?= python3
BIN := .venv/bin
SPREAD := -n auto --dist loadfile --no-loadscope-reorder
PYTEST := $(BIN)/pytest $(SPREAD)

# Without cached bytecode, each test process compiles the source and the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-postgres test-core lint bench stress constraints

run: .venv/installed
	$(BIN)/facemash serve --demo $(ARGS)

test: .venv/installed-dev
	$(PYTEST) $(ARGS)

test-postgres: .venv/installed-dev
	$(BIN)/python -m tests.servers $(PYTEST) $(ARGS)

# The in-process tests of the core, with no feature registered.
test-core: .venv/installed-dev
	TEST_WITHOUT_FEATURES=1 $(PYTEST) -p tests.database_only -m "not features" \
		--ignore tests/features --ignore tests/browser --ignore tests/facemash $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

stress: .venv/installed-dev
	$(BIN)/python -m tests.stress $(ARGS)

# Pin the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear build/newest
	build/newest/bin/pip install --quiet ".[dev]"
	build/newest/bin/pip list --format freeze --exclude facemash --exclude pip --exclude setuptools > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Facemash needs Python 3.15 or later: make PYTHON=python3.15" if sys.version_info < (3, 15) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed
