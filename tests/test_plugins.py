import subprocess
import sys

import numpy as np
import pytest

import recorded
import silentspeech
from silentspeech import plugins
from silentspeech.features.frontend import Frontend
from silentspeech.formats.parameters import read_parameters

PLUGIN = """
from silentspeech import plugins

@plugins.extractor("level")
def level(crops):
    return {factor} * crops.mean(axis=(1, 2))[:, None]
"""
WHOLE = (
    "--recipe",
    "paper",
    "--set",
    "lips.extractor=level",
    "--set",
    "lips.region=[0,0,64,64]",
    "--set",
    "rate=25",
)


@pytest.fixture(autouse=True)
def _none_registered(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})


@pytest.fixture
def table(tmp_path):
    recorded.write_video(tmp_path / "a.mkv", recorded.moving(20, (64, 64)))
    return recorded.write_rows(tmp_path / "t.tsv", "id|lips", "a|a.mkv")


def test_an_extractor_makes_the_coefficients_and_again_when_its_code_changes(ssi, table, tmp_path):
    for factor in (1, 2):
        (tmp_path / "mine.py").write_text(PLUGIN.format(factor=factor))
        assert ssi("--plugin", tmp_path / "mine.py", "features", table, tmp_path / "out", *WHOLE).status == 0
        values = read_parameters(tmp_path / "out/a.htk").values
        assert values[:, 0] == pytest.approx(
            factor * recorded.moving(20, (64, 64)).mean(axis=(1, 2)), abs=1e-3
        )


def test_a_stored_front_end_names_its_extractor_and_never_loads_it(table, tmp_path, monkeypatch):
    (tmp_path / "level.py").write_text(PLUGIN.format(factor=1))
    plugins.load_plugins(tmp_path / "level.py")
    settings = silentspeech.load_recipe("paper", {"lips.extractor": "level"}).features()
    Frontend.fit(silentspeech.read_corpus(table), settings).save(tmp_path)
    assert Frontend.load(tmp_path).width == 1
    code = (
        "from pathlib import Path; from silentspeech.features.frontend import Frontend; Frontend.load(Path())"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "'level' is a plug-in that is not loaded" in done.stderr


def test_an_extractor_of_the_wrong_shape_is_told_so(ssi, table, tmp_path):
    plugins.extractor("level")(lambda crops: np.zeros(3))
    assert "shape (3,) for 1 images" in ssi("features", table, tmp_path / "out", *WHOLE).err
