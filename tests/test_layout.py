import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import silentspeech

LAYERS = [
    *(
        "runtime",
        "formats",
        "language",
        "corpus",
        "features",
        "checks",
        "simulate",
        "hmm",
        "neural",
        "search",
    ),
    *(
        "engines",
        "evaluation",
        "words",
        "model",
        "training",
        "synthesis",
        "live",
        "report",
        "api",
        "studio",
        "cli",
    ),
]
PACKAGE = Path(silentspeech.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported(source):
    """The package's modules that a source imports anywhere, also in functions and for type checking."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names & MODULES.keys() - {"silentspeech"}


IMPORTS = {name: imported(path.read_bytes()) for name, path in MODULES.items() if "." in name}


def rank(module):
    folder = module.split(".")[1]
    return (
        LAYERS.index(folder) if (PACKAGE / folder).is_dir() else len(LAYERS) if folder == "__main__" else -1
    )


def test_every_form_of_import_is_seen():
    source = "import silentspeech.cli.main\ndef f():\n    from silentspeech.hmm import trees\n"
    assert imported(source) == {"silentspeech.cli.main", "silentspeech.hmm", "silentspeech.hmm.trees"}


def test_a_folder_imports_only_from_those_above_it():
    assert [(name, other) for name in IMPORTS for other in IMPORTS[name] if rank(other) > rank(name)] == []


def test_no_import_runs_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(IMPORTS)


def test_a_class_name_means_one_thing():
    bodies = (ast.parse(path.read_bytes()).body for path in MODULES.values())
    names = Counter(node.name for body in bodies for node in body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_the_help_text_needs_no_heavy_library():
    code = "import sys, silentspeech.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"numpy", "pydantic", "numba"}.isdisjoint(loaded.split())


def test_every_public_name_is_there_and_documented():
    assert all(getattr(silentspeech, name).__doc__ for name in dir(silentspeech))
