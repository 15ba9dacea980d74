PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
EXTRAS := train,segment,ros,test,lint,bench,packaging,tensorrt-rtx
# The release that constraints.txt pins, and so the one that the tests are run with.
TORCH := torch==2.13.0
# The floors are the oldest releases that work, so they are best tested on the oldest Python.
OLDEST_PYTHON ?= $(PYTHON)

.PHONY: demo test lint wheel constraints gpu

demo: $(VENV)/.base
	$(BIN)/python -m engine.run --demo

test: $(VENV)/.development
	$(BIN)/python -m pytest

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The wheel as a user gets it: with the newest dependencies, and with the floors in pyproject.toml.
wheel: $(VENV)/.development
	UV=$(abspath $(BIN)/uv) bash .ci/try-wheel highest $(PYTHON)
	UV=$(abspath $(BIN)/uv) bash .ci/try-wheel lowest-direct $(OLDEST_PYTHON)

# After a change to the dependencies. Pins that still fit stay, unless UPGRADE=--upgrade.
constraints:
	echo $(TORCH) | $(BIN)/uv pip compile pyproject.toml --extra $(EXTRAS) --constraints - $(UPGRADE) --quiet \
		--universal --python-version 3.10 --no-annotate --custom-compile-command 'make constraints' -o constraints.txt

# On a machine with an NVIDIA GPU and a GPU backend installed: the tests that need it, then the latency targets.
gpu:
	$(PYTHON) -m pytest -m gpu
	$(PYTHON) -m bench --quality fast best --peers eager --frames 200 --soak 10000 --out runs/gpu/640x480
	$(PYTHON) -m bench --quality best --sizes 1280x720 --peers eager --frames 200 --out runs/gpu/1280x720
	$(PYTHON) -m bench --quality fast --sizes 2048x2048 --poses --peers eager --frames 200 --out runs/gpu/2048x2048

$(VENV)/.base: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.development: $(VENV)/.base
	$(INSTALL) --editable '.[$(EXTRAS)]'
	touch $@
