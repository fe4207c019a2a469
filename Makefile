# Needs only Python 3.11+, git and make. Each target installs what it needs into .venv.

PYTHON ?= python3
HISTORIES ?= 10000
ARGS ?=
# More than there are cores, since the slow tests spend much of their time waiting for servers.
WORKERS ?= 4
SELECT ?=

BIN := .venv/bin
# Compiling every module of the cloud SDKs takes longer than installing them. Python compiles the few it uses.
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt
# Without the bytecode that pip would have written, every process would otherwise compile them anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install demo test test-all test-live lint docs soak bench clean

help:
	@echo "make demo      see it work on local emulators, with no account (ARGS=--keep to stay up)"
	@echo "make install   install into .venv, with every extra"
	@echo "make test      run the tests (ARGS goes to pytest)"
	@echo "make test-all  install the test servers, and run the slow tests too (SELECT=slow for only those)"
	@echo "make test-live create and delete a few resources in a real account (LIVE_AWS_ACCOUNT, LIVE_GCP_PROJECT)"
	@echo "make lint      check style, types and import layers"
	@echo "make docs      generate docs/kinds.md from the code"
	@echo "make soak      run the long simulation (HISTORIES=$(HISTORIES))"
	@echo "make bench     measure speed and memory, beside OpenTofu (ARGS=--help)"
	@echo "make clean     remove .venv, the test servers, caches and build output"

install: .venv/installed-all

demo: .venv/installed-demo
	@$(BIN)/trueup demo $(ARGS)

test: install
	$(BIN)/pytest -n auto --maxprocesses 8 -m "not slow" $(ARGS)

test-all: install
	@PYTHON=$(PYTHON) tests/install-servers
	REQUIRE_SERVERS=1 REQUIRE_CORPUS=1 $(BIN)/pytest -n $(WORKERS) --maxschedchunk 2 -m "$(SELECT)" $(ARGS)

test-live: install
	@$(BIN)/python -m tests.live.run

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	@mkdir -p docs
	$(BIN)/python -m trueup.reference > docs/kinds.md

soak: install
	$(BIN)/python -m tests.simulation.soak --histories $(HISTORIES) $(ARGS)

bench: install
	@PYTHON=$(PYTHON) tests/install-servers ministack tofu
	@$(BIN)/python -m benchmarks $(ARGS)

# Not .trueup or .trueup-secrets: a generated password cannot be made again.
clean:
	rm -rf .venv .servers build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache
	find agent benchmarks providers tests -name __pycache__ -prune -exec rm -rf {} +

.venv/installed-demo: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Trueup and the emulators into .venv. This happens once."
	@$(PIP_INSTALL) --editable '.[demo]'
	@touch $@

.venv/installed-all: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Trueup with every extra into .venv. This happens once."
	@$(PIP_INSTALL) --editable '.[demo,dev,kcl,kubernetes,notify,postgres,tofu]'
	@touch .venv/installed-demo $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Trueup needs Python 3.11 or later, and $(PYTHON) is $$($(PYTHON) --version 2>/dev/null || echo missing)."; \
		echo "Install one, and name it if need be: make $(MAKECMDGOALS) PYTHON=python3.12"; \
		exit 1; } >&2
	@$(PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { \
		echo "$(PYTHON) lacks the venv module. On Debian and Ubuntu: sudo apt-get install python3-venv"; \
		exit 1; } >&2
	@echo "Creating .venv."
	@$(PYTHON) -m venv .venv
