PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run test test-slow lint paper benchmarks lab

run: $(READY)  ## Execute the notebooks at their defaults into runs/, with HTML copies
	$(BIN)/simadapt run

test: $(READY)  ## The tests, every notebook and every exercise answer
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

lab: $(READY)
	$(BIN)/jupyter lab notebooks

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
