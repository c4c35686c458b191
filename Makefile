PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --quiet --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-slow test-hub lint bench
install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,explain,export,graph,ray,serve,xgboost]'
	touch $@

demo: install
	run=runs/demo-$$(date +%Y%m%d-%H%M%S)-$$$$ && \
	$(BIN)/fnd fit --config configs/demo.yaml --run_dir $$run && \
	$(BIN)/fnd predict --ckpt_path $$run/best.ckpt \
		--text "SHOCKING: doctors are hiding this miracle cure, share before it is deleted!" \
		--text "The council approved the library budget on Tuesday, according to the minutes."

test: install
	$(PYTEST) -m 'not hub and not slow'

test-slow: install
	$(PYTEST) -m 'slow and not hub'

test-hub: install
	$(BIN)/pytest --quiet -m hub

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.training
