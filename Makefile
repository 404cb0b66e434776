PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lower-bounds lint benchmarks cards board

demo: $(READY)
	$(BIN)/tsabench demo

# A worker for each core. Threads of BLAS and torch would only wait for each other.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

# A quick set of tests on the oldest allowed release of every dependency but torch.
lower-bounds: $(READY)
	bash .ci/lower-bounds

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(READY)
	$(BIN)/python -m benchmarks.simulator
	$(BIN)/python -m benchmarks.signals
	$(BIN)/python -m benchmarks.significance

# Rebuilds the catalogue and refreshes the committed cards.
cards: $(READY)
	$(BIN)/python dataset_cards/refresh.py

# Renders the site, and refreshes the committed table.
board: $(READY)
	$(BIN)/tsabench leaderboard --out site
	cp site/LEADERBOARD.md leaderboard/README.md

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
