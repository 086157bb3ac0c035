PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run book test test-slow lint paper benchmarks refresh lab

# Naming another Python than the one in .venv makes the environment again.
ifeq ($(origin PYTHON),command line)
ifneq ($(shell $(PYTHON) -VV 2>&1),$(shell $(BIN)/python -VV 2>&1))
.PHONY: $(READY)
endif
endif

run: $(READY)  ## Execute the notebooks at their defaults into runs/, as a book
	$(BIN)/simadapt run

book: $(READY)  ## The book from the committed outputs, into book/; executes nothing
	$(BIN)/simadapt book

test: $(READY)  ## The tests, and every notebook with its answers and solution
	$(PYTEST)

test-slow: $(READY)  ## The browser, cluster and installation tests
	$(PYTEST) -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

paper: $(READY)  ## The full-size experiments, on real data only; rewrites figures/
	$(BIN)/simadapt paper

benchmarks: $(READY)  ## The timings in figures/tables; wants an idle machine
	set -e; for script in tests/benchmarks/*.py; do PYTHONPATH=tests $(BIN)/python $$script; done

refresh: $(READY)  ## The docs' figures and the notebooks' outputs; ONLY=docs or ONLY="04 05"
	$(BIN)/python tests/refresh.py $(ONLY)

lab: $(READY)  ## JupyterLab on the whole project, so that links to the manual open, rendered
	PATH="$(BIN):$$PATH" sh postBuild
	$(BIN)/jupyter lab --ServerApp.root_dir=. notebooks/00_overview.ipynb

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info[:2] <= (3, 14) else \
	  "simadapt needs Python 3.11 to 3.14, and $(PYTHON) is %d.%d. Name another, as in: make run PYTHON=python3.12" \
	  % sys.version_info[:2])'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
