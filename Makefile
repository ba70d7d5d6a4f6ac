PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint pictures

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[export,dev]"
	touch $@

demo: install
	$(BIN)/pickglass demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The manual's pictures. This needs Debian's chromium.
pictures: install
	rm -rf build/pictures
	mkdir -p build/pictures
	cd build/pictures && $(abspath $(BIN))/pickglass demo --seconds 1
	$(BIN)/python docs/pictures/draw.py build/pictures/pickglass-demo
