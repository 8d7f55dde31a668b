# Every target first sets up what it needs in $(VENV).
#
#   make demo | test | check | bench
#   make run | features | train | decode | score CORPUS=recordings.tsv OUT=out
#        [LEXICON=file] [LM_TEXT=file] [RECIPE=paper|standard|neural|file.yaml] [ENGINE=htk] [ARGS='--language fr']

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SSI := $(BIN)/ssi

# Paths reach the shell as variables, so that spaces, quotes and $ in them stay as they are.
$(foreach name,CORPUS OUT LEXICON LM_TEXT RECIPE,$(eval override export $(name) := $$(value $(name))))

OPTIONS = $(if $(LEXICON),--lexicon "$$LEXICON") $(if $(LM_TEXT),--lm-text "$$LM_TEXT") \
	$(if $(RECIPE),--recipe "$$RECIPE") $(if $(ENGINE),--engine $(ENGINE)) $(ARGS)
PATHS = $(if $(and $(CORPUS),$(OUT)),,$(error Name both: make $@ CORPUS=recordings.tsv OUT=out))
SETUP := $(VENV)/installed-$(if $(filter neural,$(RECIPE)),neural,base)

.PHONY: demo run features train decode score test check bench
.NOTPARALLEL:

demo: $(SETUP)
	$(SSI) demo $(if $(OUT),"$$OUT") $(OPTIONS)

run: $(SETUP)
	$(PATHS)$(SSI) run "$$CORPUS" "$$OUT" $(OPTIONS)

features: $(SETUP)
	$(PATHS)$(SSI) features "$$CORPUS" "$$OUT/features" $(OPTIONS)

train: $(SETUP)
	$(PATHS)$(SSI) train "$$CORPUS" "$$OUT/model" --keep-work $(OPTIONS)

decode: train
	mkdir -p "$$OUT/decoded"
	$(SSI) decode "$$OUT/model" "$$CORPUS" --split test $(OPTIONS) > "$$OUT/decoded/unfinished"
	mv "$$OUT/decoded/unfinished" "$$OUT/decoded/hypotheses.tsv"
	cat "$$OUT/decoded/hypotheses.tsv"

score: decode
	$(SSI) decode "$$OUT/model" "$$CORPUS" --split test --references > "$$OUT/decoded/references.tsv"
	$(SSI) score "$$OUT/decoded/references.tsv" "$$OUT/decoded/hypotheses.tsv"

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

check: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/installed-dev
	$(BIN)/python benchmarks/run.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".$(if $(filter-out base,$*),[$*])"
	touch $@
