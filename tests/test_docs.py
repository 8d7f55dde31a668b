"""What the manual names exists."""

import re

import pytest
import typer

import silentspeech
from manual import PAGES, ROOT
from silentspeech.cli.main import app
from silentspeech.model.recipe import parse_yaml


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
