"""The demonstration: a simulated corpus, and a run on it."""

import logging
from collections.abc import Callable
from pathlib import Path

from silentspeech.api.run import run
from silentspeech.api.word_study import study_words
from silentspeech.evaluation.results import Results
from silentspeech.files import StrPath
from silentspeech.model.recipe import Recipe, change_recipe, load_recipe
from silentspeech.neural import require_torch
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim
from silentspeech.simulate.corpus import simulate_corpus, simulate_words
from silentspeech.words.results import WordResults

_log = logging.getLogger(__name__)


def demo(
    out: StrPath = "demo",
    recipe: Recipe | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Results:
    """Draw French sentences as tongue and lip videos into `out/corpus`, and `run` them into `out`."""
    recipe = recipe or load_recipe()
    if recipe.network.enabled:
        require_torch()
    table = _drawn(simulate_corpus, out, recipe, jobs, cluster)
    own = {"language": "fr", "lexicon": table.with_name("lexicon.txt"), "lm_text": table.with_name("lm.txt")}
    unset = {key: value for key, value in own.items() if getattr(recipe, key) is None}
    return run(table, out, change_recipe(recipe, unset), jobs=jobs, cluster=cluster)


def demo_words(
    out: StrPath = "demo-words",
    recipe: Recipe | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
) -> WordResults:
    """Draw lists of the 50 words into `out/corpus`, and run the isolated-word study into `out`."""
    recipe = recipe or load_recipe()
    return study_words(
        _drawn(simulate_words, out, recipe, jobs, cluster), out, recipe, jobs=jobs, cluster=cluster
    )


def _drawn(
    simulate: Callable[..., Path], out: StrPath, recipe: Recipe, jobs: int | None, cluster: str | None
) -> Path:
    """The corpus's table. One that is already there is kept, so that a rerun can reuse its work."""
    job = "demo" if simulate is simulate_corpus else "demo --words"
    with open_workers(jobs, cluster) as workers, claim(Path(out) / "corpus", job) as workspace:
        table, cache = workspace.root / "recordings.tsv", Cache(workspace.work)
        drawn = cache.stage("simulation", simulate.__module__).entry(recipe.seed, ".made")
        whole = table.exists() and all((workspace.root / name).exists() for name in workspace.written())
        if not (whole and drawn.reuse()):
            workspace.require_free([table.name])
            _log.info("Drawing a simulated corpus in %s", workspace.root)
            with workspace.outputs(last=table.name) as draft:
                simulate(draft, seed=recipe.seed, workers=workers)
            drawn.get(Path.touch)
            cache.prune()
    return table
