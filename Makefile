PYTHON ?= python3
CORES ?= all
SHARED ?= ../shared
BIN := .venv/bin
INSTALLED := .venv/installed
WITH_SLIDES := .venv/installed-slides
RULES := Snakefile workflow/rules benchmarks/calibration/Snakefile

.PHONY: demo demo-slides test lint test-cluster test-slides format pins benchmark calibrate

demo: $(INSTALLED)
	$(BIN)/raterflow run config/study.yaml --cores $(CORES) --config output=../results

demo-slides: $(WITH_SLIDES)
	$(BIN)/python config/examples/slides/simulate.py results/slides-demo
	$(BIN)/raterflow run results/slides-demo/study.yaml --cores $(CORES)

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check $(RULES)

test-cluster: $(INSTALLED)
	$(BIN)/pytest -m cluster tests/workflow

# mypy runs again, since it now sees the extra's own types.
test-slides: $(WITH_SLIDES)
	$(BIN)/mypy
	$(BIN)/pytest tests/slides

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/snakefmt $(RULES)

# Each script exits non-zero on a missed target, and the others still run.
benchmark: $(INSTALLED) .venv/r/bin/Rscript
	@status=0; for script in \
	    "speed.py $(SHARED)/baseline --rscript .venv/r/bin/Rscript" scaling.py \
	    "crowd.py $(SHARED)/data/ordinal/crowd_websites/ratings.csv results/crowd" \
	    reruns.py million_ratings.py continuous_speed.py sections.py; \
	do $(BIN)/python benchmarks/$$script || status=1; done; exit $$status

calibrate: $(INSTALLED)
	$(BIN)/snakemake --snakefile benchmarks/calibration/Snakefile --cores $(CORES) $(OPTIONS)

.venv/r/bin/Rscript: | $(BIN)/python
	micromamba create --yes --prefix ./.venv/r --channel conda-forge r-brms r-mcmcglmm r-jsonlite

# Resolve afresh in a scratch environment, and pin what that gives.
pins:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(PYTHON) -m venv "$$scratch" && "$$scratch/bin/pip" install --quiet --editable '.[dev-slides]' && \
	"$$scratch/bin/pip" freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "raterflow needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

$(WITH_SLIDES): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev-slides]'
	touch $@
