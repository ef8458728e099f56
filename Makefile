PYTHON ?= python$(shell cat .python-version)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# The stages call `python`, which must be this one.
ACTIVATE := . $(BIN)/activate &&

.PHONY: run test lint constraints

run: .venv/.train
	$(ACTIVATE) dvc repro

test: .venv/.dev .venv/.browser
	$(ACTIVATE) OMP_NUM_THREADS=1 pytest -n 2 --dist loadgroup

lint: .venv/.dev
	$(ACTIVATE) ruff check . && ruff format --check . && mypy

# Pins what is installed, but for the packages that depend on the chosen CUDA build.
# OpenCV's later wheels need macOS 15.
constraints: .venv/.dev .venv/.peers
	$(BIN)/python -m pip list --format=freeze \
		| grep -viE '^(leaflab|pip|triton|nvidia-.*|cuda-.*)==' | sed 's/+.*//' \
		| sed 's/^opencv-python-headless==.*/&; sys_platform != "darwin"/' > constraints.txt
	echo 'opencv-python-headless==5.0.0.93; sys_platform == "darwin"' >> constraints.txt

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/.train .venv/.dev .venv/.peers: .venv/.%: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt -e ".[$*]"
	touch $@

.venv/.browser: | .venv/.dev
	command -v chromium || $(BIN)/playwright install chromium \
		|| echo "No Chromium could be installed, so the browser tests will be skipped."
	touch $@
