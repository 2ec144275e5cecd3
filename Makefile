PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet

.PHONY: demo test lint

## Measure a small open model on a sample of the bank. Needs no key.
demo: .venv/.product
	$(BIN)/grounding-meter run

# A worker for each core and a thread for each worker: more threads only spin against each other.
test: .venv/.tools .venv-prime/.product
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

# pip fetches torch, since it heeds the settings by which a machine offers a CPU build.
.venv/.product: pyproject.toml | $(BIN)/uv
	@echo "Installing into .venv"
	$(BIN)/pip install --quiet --no-deps torch==2.13.0
	$(INSTALL) --python .venv --editable '.[local]'
	@touch $@

.venv/.tools: .venv/.product
	$(INSTALL) --python .venv --editable '.[local,dev]' --group generators
	@touch $@

.venv-prime/.product: pyproject.toml | $(BIN)/uv
	@echo "Installing into .venv-prime"
	$(PYTHON) -m venv .venv-prime
	$(INSTALL) --python .venv-prime --editable . --group prime
	@touch $@
