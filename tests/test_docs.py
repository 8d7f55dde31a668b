"""The manual's examples run, and what it names exists."""

import re
import shlex
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
import typer

import silentspeech
from silentspeech.cli.main import app
from silentspeech.corpus.table import write_corpus
from silentspeech.experiment.recipe import parse_yaml
from silentspeech.simulate.corpus import SMALL, simulate_corpus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S)


def run_line(ssi, line):
    command, _, target = line.partition(" > ")
    done = ssi(*shlex.split(command)[1:])
    assert done.status == 0, f"{line}\n{done.out}{done.err}"
    if target:
        Path(target).write_text(done.out, "utf-8")


def record_the_prompts():
    """Stands in for the speaker: two sessions in `raw`, and a later one."""
    rows = [line.split("\t") for line in Path("campaign/prompts.tsv").read_text("utf-8").splitlines()[1:]]
    options = {"speakers": 1, "modes": ["silent"], "held_out": None, "sizes": SMALL}
    simulate_corpus("raw", [row[1] for row in rows], sessions=1, layout="ultraspeech", **options).unlink()
    later = simulate_corpus("later", [row[1] for row in rows[:4]], sessions=2, **options)
    write_corpus("tuesday.tsv", [replace(row, speaker="default") for row in silentspeech.read_corpus(later)])


def test_the_examples_run(ssi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sentences = (ROOT / "corpora" / "demo-sentences.txt").read_text("utf-8").splitlines()
    lines = (f"{first.rstrip('.?! ')}, {second.lower()}" for first, second in pairwise(sentences))
    Path("french.txt").write_text("\n".join(lines), "utf-8")
    first, *others = "".join(blocks("first-results.md", "sh")).splitlines()
    run_line(ssi, first)
    record_the_prompts()
    for line in others:
        run_line(ssi, line)
    assert all(Path(name).exists() for name in ("out/report.html", "tuesday-model/model.json"))
    assert list(Path("spoken").glob("*.wav"))

    rows = silentspeech.read_corpus("recordings.tsv")
    write_corpus("recordings.tsv", [replace(row, session=str(at % 2)) for at, row in enumerate(rows)])
    for line in "".join(blocks("runs.md", "sh")).splitlines():
        run_line(ssi, line)
    for code in blocks("api.md", "python") + blocks("features.md", "python"):
        exec(code, {})
    Path("mine.yaml").write_text(blocks("recipes.md", "yaml")[0], "utf-8")
    assert silentspeech.load_recipe("mine.yaml").lips.region == (16, 8, 64, 48)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_options_settings_and_links_exist(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    commands, settings = typer.main.get_command(app).commands, silentspeech.load_recipe().by_key()
    for name, rest in re.findall(r"(?:^|`)ssi ([a-z]+)([^`#\n]*)", text, re.M):
        options = {"--help"} | {option for part in commands[name].params for option in part.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= options, f"ssi {name}{rest}"
    assert set(re.findall(r'--set "?([a-z_.]+)=', text)) <= settings.keys()
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_every_setting_is_listed_with_its_values():
    text = (ROOT / "docs" / "recipes.md").read_text("utf-8").partition("## Every setting")[2]
    rows = re.findall(r"^\| `([a-z_.]+)` \|([^|]*)\|([^|]*)\|([^|]*)\|", text, re.M)
    for column, name in enumerate(("standard", "paper", "neural"), 1):
        cells = {row[0]: (row[1] if row[column].strip() == "=" else row[column]).strip(" `") for row in rows}
        assert cells.keys() == silentspeech.load_recipe().by_key().keys()
        listed = silentspeech.load_recipe(name, {key: parse_yaml(cell, key) for key, cell in cells.items()})
        assert listed == silentspeech.load_recipe(name)
