PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
EXPORTERS = build/exporters

.PHONY: demo test test-slow test-exporters lint bench

demo: $(VENV)/with-core
	$(BIN)/wattmark demo

test: CHOSEN = not slow
test-slow: CHOSEN = slow
test test-slow: $(VENV)/with-test
	$(BIN)/python -m compileall -q wattmark
	$(BIN)/pytest -n auto --dist worksteal -q --ignore tests/exporters -m '$(CHOSEN)' $(PYTEST_ARGS)

# Real exports against their exporters' predictors. These take 6 GB, in an environment of their own.
test-exporters: $(VENV)/with-test $(EXPORTERS)/ready
	WATTMARK_TEST_EXPORTERS=$(EXPORTERS) $(BIN)/pytest -n auto -q tests/exporters $(PYTEST_ARGS)

lint: $(VENV)/with-test $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks $(ROWS)

$(EXPORTERS)/ready: tests/exporters/requirements.txt
	$(PYTHON) -m venv $(EXPORTERS)
	$(EXPORTERS)/bin/pip install --quiet --requirement $<
	$(EXPORTERS)/bin/hf download --quiet --local-dir $(EXPORTERS)/detr-resnet-50 facebook/detr-resnet-50 \
		config.json preprocessor_config.json model.safetensors
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
