PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
COMPILED := .venv/.compiled

.PHONY: demo api findings test thorough lint bench lock

demo: $(READY)
	$(BIN)/saigbench benchmark --explainer examples/mine.py:mine

api: $(READY)
	$(BIN)/python docs/draw_api.py

findings: $(READY)
	$(BIN)/python docs/draw_findings.py

test: lint $(COMPILED)
	$(BIN)/pytest -n 2 --dist worksteal -q

thorough: $(COMPILED)
	$(BIN)/pytest -n 2 --dist worksteal -q --thorough -m thorough

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks

# Dependencies stay on, so that pip adds what another platform's build of torch needs.
$(READY): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile -r requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

# Tests start many processes. Where Python writes no bytecode, each would compile these again.
$(COMPILED): $(READY)
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -c "import captum.attr, distributed, matplotlib.figure, \
	  onnxscript, pandas, scipy.stats, shap, sklearn.ensemble, torch._dynamo, torch.onnx, typer"
	touch $@

# Records the versions now in .venv. Upgrade there, run the tests, then lock.
lock:
	echo "# The tested versions, with every extra. Written by make lock." > requirements.lock
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' \
	  | grep -viE '^(nvidia-|cuda-|triton)' \
	  | sed -E "s/^xgboost(-cpu)?(==.*)/xgboost-cpu\2; sys_platform != 'darwin'\nxgboost\2; sys_platform == 'darwin'/" \
	  >> requirements.lock
