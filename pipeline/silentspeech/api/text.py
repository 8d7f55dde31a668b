"""From a text alone to a lexicon, a language model, and the prompts to record."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import yaml

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError, UsageError
from silentspeech.files import StrPath
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon, format_dictionary
from silentspeech.formats.table import format_table
from silentspeech.language.held_out import without_held_out
from silentspeech.language.lexicon import pronounce
from silentspeech.language.ngram import estimate, word_loop
from silentspeech.language.orders import BIGRAM, order_of
from silentspeech.language.prompts import prompt_candidates
from silentspeech.language.selection import Candidates, Curve, least_time, most_triphones
from silentspeech.language.sentences import guess_language, read_sentences
from silentspeech.language.text import Normaliser, Words, sentence_key
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.model.transcripts import users_lexicon
from silentspeech.runtime.workspace import claim
from silentspeech.training.splits import assign_splits
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)

PAPER_COUNT = 3000
_MAX_UNREADABLE = 0.01  # of a text's sentences: a large text always holds a few stray foreign words
_FILES = ("lexicon.txt", "lm.txt", "text.yaml", "coverage.png", "prompts.tsv")


@dataclass(frozen=True)
class Prompts:
    """What `choose_prompts` chose. Times are estimates, in minutes."""

    rows: list[Recording]
    """Each with its `id`, `text` and `split`, in the order in which to record them."""
    candidates: int
    triphones: int
    """In all the candidates."""
    coverage: float
    """The share (0 to 1) of `triphones` that the prompts hold."""
    minutes: float
    minutes_to_cover: Mapping[str, float]
    """How soon `chosen`, `random` and, where it is another choice, `paper` reach `coverage`."""


def make_lexicon(text: StrPath, recipe: Recipe | None = None, *, only_generated: bool = False) -> Lexicon:
    """The pronunciations of the words of `text`: those of the recipe's lexicon, and generated ones."""
    typed, own, recipe = _read(text, recipe)
    sentences = Normaliser(recipe.language, own).sentences(typed)
    words = set(chain.from_iterable(sentences))
    lexicon = _pronunciations(words, own, recipe, text)
    if missing := sorted(words - lexicon.keys()):
        affected = sum(not lexicon.keys() >= set(sentence) for sentence in sentences)
        if recipe.language and affected > _MAX_UNREADABLE * len(sentences):
            raise InputError(
                f"{text}: {some(missing, 20)} cannot be read in '{recipe.language}'. Write such words "
                "as they are said, in letters that espeak-ng can read, or list them in --lexicon."
            )
        hint = "" if recipe.language else " Pass --language to generate them."
        _log.warning(
            "There is no pronunciation for %s: %s.%s", counted(len(missing), "word"), some(missing, 20), hint
        )
    return {word: lexicon[word] for word in lexicon if not (only_generated and word in own)}


def make_language_model(text: StrPath, recipe: Recipe | None = None, kind: str = BIGRAM) -> NgramModel:
    """A Kneser-Ney model of `text`, or the word loop, over its words and those of the recipe's lexicon."""
    typed, own, recipe = _read(text, recipe)
    sentences = Normaliser(recipe.language, own).sentences(typed)
    vocabulary = set(chain.from_iterable(sentences)).union(own if recipe.lm.vocabulary == "all" else ())
    return estimate(sentences, vocabulary, order) if (order := order_of(kind)) else word_loop(vocabulary)


def choose_prompts(text: StrPath, out: StrPath, recipe: Recipe | None = None) -> Prompts:
    """Pick the sentences of `text` that cover most triphones, as `recipe.prompts` asks.

    `out` gets `prompts.tsv`, `lm.txt` (the candidates without the test and development sentences),
    `lexicon.txt` (their words), `text.yaml` (a recipe that uses these two) and `coverage.png`.
    """
    from silentspeech.report.coverage import coverage_plot

    typed, own, recipe = _read(text, recipe)
    sentences, lexicon = _candidates(typed, own, recipe, text)
    candidates = Candidates.of(sentences.values(), lexicon)
    chosen = _choose(candidates, recipe)
    random = np.random.default_rng(recipe.seed)
    curves = {"chosen": candidates.curve(chosen)}
    coverage = float(curves["chosen"].coverage[-1])
    curves["random"] = candidates.curve(random.permutation(len(sentences)).tolist())
    if recipe.prompts.gain == "second":
        curves["paper"] = candidates.curve(most_triphones(candidates, len(sentences), coverage=coverage))

    texts = list(sentences)
    rows = [Recording(f"p{n:04}", texts[index]) for n, index in enumerate(random.permutation(chosen), 1)]
    rows = assign_splits(rows, {row.id: sentence_key("".join(sentences[row.text])) for row in rows}, recipe)
    held_out = [sentences[row.text] for row in rows if row.split != "train"]
    kept, _ = without_held_out(list(sentences.values()), held_out)
    # A run takes a lexicon's words into its vocabulary, so none may come from held-out sentences alone.
    listed = set(chain(*kept, *(sentences[row.text] for row in rows if row.split == "train")))
    # Should the run hold out other sentences than these, the text alone still keeps their words out.
    settings = {"base": recipe.base, "language": recipe.language, "lm": {"vocabulary": "text"}}
    contents = (
        format_dictionary({word: lexicon[word] for word in sorted(listed)}).encode(),
        "".join(" ".join(words) + "\n" for words in kept).encode(),
        yaml.safe_dump(settings | {"lexicon": _FILES[0], "lm_text": _FILES[1]}).encode(),
        coverage_plot({name: _first(curve, len(chosen)) for name, curve in curves.items()}),
        format_table(("id", "text", "split"), ((row.id, row.text, row.split) for row in rows)).encode(),
    )
    with claim(out, "prompts") as workspace:
        workspace.require_free(_FILES)
        earlier = workspace.root / _FILES[-1]
        if earlier.exists() and earlier.read_bytes() != contents[-1] and _has_more(workspace.root):
            raise InputError(
                f"{earlier} holds other prompts under the same ids, and recordings may have been made from "
                "them. Choose another folder, or delete that file."
            )
        with workspace.outputs(last=_FILES[-1]) as draft:
            for name, content in zip(_FILES, contents, strict=True):
                (draft / name).write_bytes(content)
    reached = {name: curve.minutes_for(coverage) for name, curve in curves.items()}
    minutes = float(curves["chosen"].minutes[-1])
    return Prompts(rows, len(sentences), len(candidates.sentences_with), coverage, minutes, reached)


def _read(text: StrPath, recipe: Recipe | None) -> tuple[list[str], Lexicon, Recipe]:
    """The sentences as typed, the user's lexicon, and the recipe with the language that the text shows."""
    recipe = recipe or load_recipe()
    typed = read_sentences(text, recipe.language)
    if not any(map(sentence_key, typed)):
        raise InputError(f"{text} holds no words. Name a file of sentences.")
    if not recipe.language and not recipe.lexicon and (language := guess_language(typed)):
        _log.info("Reading %s as '%s'; --language chooses another.", text, language)
        recipe = recipe.model_copy(update={"language": language})
    return typed, users_lexicon(recipe, typed), recipe


def _pronunciations(words: Iterable[str], own: Lexicon, recipe: Recipe, text: StrPath) -> Lexicon:
    if not recipe.language and not own:
        raise UsageError(
            f"The language of {text} is not plain. Pass --language (such as fr or en), or --lexicon."
        )
    ordered = sorted(words)
    listed = {word: own[word] for word in ordered if word in own}
    missing = [word for word in ordered if word not in own]
    return {**listed, **pronounce(missing, recipe.language, own)} if recipe.language else listed


def _candidates(
    typed: list[str], own: Lexicon, recipe: Recipe, text: StrPath
) -> tuple[dict[str, Words], Lexicon]:
    """The paper's set Ω, and its words' pronunciations."""
    shortest, longest = recipe.prompts.shortest, recipe.prompts.longest
    fitting = [sentence for sentence in typed if shortest <= len(sentence) <= longest]
    sentences = prompt_candidates(fitting, Normaliser(recipe.language, own))
    lexicon = _pronunciations(set(chain.from_iterable(sentences.values())), own, recipe, text)
    sentences = {line: words for line, words in sentences.items() if all(map(lexicon.__contains__, words))}
    found = (
        f"Of the {len(typed):,} sentences of {text}, {len(fitting):,} have {shortest} to {longest} "
        f"characters, and {len(sentences):,} of these are distinct and can be pronounced."
    )
    remedy = "Give more text, or widen the range with --set prompts.shortest=N and --set prompts.longest=N."
    if not sentences:
        raise InputError(f"{found} {remedy}")
    if len(sentences) < (recipe.prompts.count or (0 if recipe.prompts.minutes else PAPER_COUNT)):
        _log.warning("%s That is fewer than were asked for. %s", found, remedy)
    return sentences, lexicon


def _choose(candidates: Candidates, recipe: Recipe) -> list[int]:
    settings = recipe.prompts
    count = settings.count or (len(candidates.seconds) if settings.minutes else PAPER_COUNT)
    pick = least_time if settings.gain == "second" else most_triphones
    chosen = pick(candidates, count, 60 * (settings.minutes or np.inf))
    if not chosen:
        raise UsageError(f"No sentence can be recorded in {settings.minutes} minutes. Allow more time.")
    return chosen


def _first(curve: Curve, count: int) -> Curve:
    return Curve(curve.minutes[:count], curve.coverage[:count])


def _has_more(folder: Path) -> bool:
    return any(path.name not in _FILES and not path.name.startswith(".") for path in folder.iterdir())
