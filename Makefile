PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
C_SOURCES := $(shell find cext/include cext/src -type f) cext/build_ffi.py
FUZZ_RUNS ?= 200000

.PHONY: demo test lint bench test-arm test-tflite-runtime fuzz clean

demo: $(VENV)/ground.stamp
	$(BIN)/foodsat demo --out demo

test: $(VENV)/dev.stamp
	$(BIN)/pytest -q -n 2 --dist loadfile --ignore tests/arm --ignore tests/slow

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cmake -S . -B build/strict -DFOODSAT_WERROR=ON
	cmake --build build/strict --parallel 2

bench: $(VENV)/dev.stamp
	$(BIN)/python -m benchmarks $(AREAS)

test-arm: $(VENV)/dev.stamp
	$(BIN)/pytest -q -n 2 tests/arm

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/%.stamp: pyproject.toml setup.py $(C_SOURCES) | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --reinstall-package foodsat --editable '.[$*]'
	touch $@

clean:
	rm -rf build dist demo
