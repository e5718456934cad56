PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint test-cluster test-slow benchmark cluster-demo cluster-down

demo: $(VENV)/.core  ## Run both jobs on examples/
	$(BIN)/mapmath kmeans examples/customers.csv out/kmeans -k 2..8 --standardize --overwrite
	$(BIN)/mapmath matmul examples/M_1_2 examples/N_2_3 out/matmul --overwrite
	cat out/matmul/part-*

test: $(VENV)/.test
	$(BIN)/pytest

test-cluster: $(VENV)/.test  ## A standalone cluster of real processes, and fresh installs
	$(BIN)/pytest -m cluster

test-slow: $(VENV)/.test  ## Signals, crashes at every step, JVMs with settings of their own, and odd input
	$(BIN)/pytest -m slow

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: $(VENV)/.bench  ## Beside the peers; ARGS="--only sparse --runs 1" picks a part
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/speed.py $(ARGS)

# The containers run as you, so that you can read and delete what they write. Never as root.
export MAPMATH_UID ?= $(patsubst 0,1000,$(shell id -u))
export MAPMATH_GID ?= $(patsubst 0,1000,$(shell id -g))

cluster-demo:  ## Run both jobs on the Docker Compose cluster, and leave it up
	cp examples/* data/
	[ "$$(id -u)" != 0 ] || chown $(MAPMATH_UID) data
	docker compose build master
	docker compose up --detach --no-build --wait master worker-1 worker-2
	docker compose run --rm submit jobs/kmeans.py /data/points.tsv /data/kmeans --centers /data/centers.tsv --overwrite
	docker compose run --rm submit jobs/matmul.py /data/M_1_2 /data/N_2_3 /data/matmul --overwrite
	cat data/matmul/part-*

cluster-down:
	docker compose down

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
