import ast
import subprocess
import sys
from pathlib import Path

import silentspeech

LAYERS = [
    *("formats", "language", "corpus", "features", "checks", "simulate", "hmm", "search", "engines"),
    *("neural", "words", "evaluation", "report", "experiment", "studio", "cli"),
]
PACKAGE = Path(silentspeech.__file__).parent


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("silentspeech."):
            yield node.module.split(".")[1]


def test_a_folder_imports_only_from_those_above_it():
    upwards = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for place, layer in enumerate(LAYERS)
        for path in (PACKAGE / layer).rglob("*.py")
        for other in imported(path)
        if other in LAYERS[place + 1 :]
    ]
    assert upwards == []


def test_the_help_text_needs_no_heavy_library():
    code = "import sys, silentspeech.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"numpy", "pydantic", "numba"}.isdisjoint(loaded.split())


def test_every_public_name_is_there_and_documented():
    assert all(getattr(silentspeech, name).__doc__ for name in dir(silentspeech))
