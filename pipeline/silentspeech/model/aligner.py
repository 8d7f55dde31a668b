"""Finding where the words and phones of a known sentence lie in a recording of any length."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.engines.choice import open_engine
from silentspeech.features.placed import PlacedRecording, read_all
from silentspeech.features.streams import Features
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.alignment import Aligner
from silentspeech.hmm.discriminant import best_path
from silentspeech.hmm.model import PAUSES, SILENCE
from silentspeech.hmm.scoring import GaussianEmissions
from silentspeech.hmm.utterance import Alignment, Segment, Utterance
from silentspeech.model.model import Model
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import scratch_folder

Tiers = dict[str, list[tuple[float, float, str]]]
"""`words` and `phones`, each as (start, end, label), in seconds from the start of the recording."""

_LONGEST_PHONE, _LONGEST_REST = 1.0, 4.0
"""Seconds. Past either, the recording holds more than its sentence, which is then first sought in it."""
_BEST_SHARE, _FEWEST_BEST = 0.03, 4
"""The states that fit a frame well: this share of them, and at least so many."""
_FRAMES_AT_ONCE = 1000


class Aligned(NamedTuple):
    """A recording's words and phones."""

    tiers: Tiers
    fit: float
    """The share of the frames of speech whose aligned state is among those that fit them best."""
    start: float
    frames: int
    """The time of the recording's first frame, and how many it has."""

    def along(self, path: Alignment, rate: float, first: int = 0) -> "Aligned":
        """With the tiers of a path that begins at the frame `first`."""

        def timed(segments: Sequence[Segment]) -> list[tuple[float, float, str]]:
            origin = self.start + first / rate
            return [
                (round(origin + s.start / rate, 6), round(origin + s.end / rate, 6), s.label)
                for s in segments
            ]

        opening, *inner, closing = path.phones
        phones = [replace(opening, start=-first), *inner, replace(closing, end=self.frames - first)]
        return self._replace(tiers={"words": timed(path.words), "phones": timed(phones)})


class _Found(NamedTuple):
    """An alignment that was made in the part of a recording that starts at the frame `first`."""

    aligned: Aligned
    first: int
    observations: Floats | None
    """Of that part, where HTK is to align it again."""


def align_all(
    model: Model,
    placed: Sequence[PlacedRecording],
    words: Mapping[str, tuple[str, ...]],
    lexicon: Lexicon,
    workers: Workers,
) -> dict[str, Aligned]:
    """By id, each recording along the best path through its `words`; one that has none is absent."""
    ids = [one.recording.id for one in placed]
    items = zip(read_all(model.frontend, placed, workers, "Aligning"), map(words.get, ids), strict=True)
    paths = list(workers.map(_find, (model, Aligner.prepare(model.acoustic, lexicon)), items))
    found = {key: one for key, one in zip(ids, paths, strict=True) if one}
    if model.recipe.engine == "htk" and found:
        with scratch_folder() as folder:
            utterances = []
            for number, (key, one) in enumerate(found.items()):
                assert one.observations is not None
                write_parameters(folder / f"{number}.htk", one.observations, model.frontend.rate)
                utterances.append(Utterance(key, words[key], folder / f"{number}.htk", len(one.observations)))
            engine = open_engine("htk", folder / "htk", workers, model.recipe.htk_path)
            theirs = zip(found, engine.align(model.acoustic, utterances, lexicon), strict=True)
            paths_of_htk = {key: path for key, path in theirs if path}
        rate = model.frontend.rate
        return {
            key: found[key].aligned.along(path, rate, found[key].first) for key, path in paths_of_htk.items()
        }
    return {key: one.aligned for key, one in found.items()}


def _find(shared: tuple[Model, Aligner], item: tuple[Features, tuple[str, ...] | None]) -> _Found | None:
    (model, aligner), (features, words) = shared, item
    rate, first, said = model.frontend.rate, 0, words or ()
    observations, scores = _observe(model, features)
    path = aligner.align_frames(said, observations, scores)
    # Where the rest fits nothing at all there is no path. Any path then tells the states to look for.
    rough = path or aligner.align_frames(said, observations, np.zeros_like(scores))
    if rough and (not path or _overlong(path, rate)):
        lead, tail = round(model.movement.lead * rate), round(model.movement.tail * rate)
        mean = model.movement.speech_mean(features.coefficients, model.frontend)
        start, end = _span(model, rough, _observe(model, features, mean)[1])
        own = _observe(model, features[max(0, start - lead) : end + tail])
        if closer := aligner.align_frames(said, *own):
            path, first, (observations, scores) = closer, max(0, start - lead), own
    if not path:
        return None
    speech = np.concatenate([np.arange(word.start, word.end) for word in path.words])
    fitting = scores[speech, path.states[speech]] >= _good_scores(scores)[speech]
    kept = observations if model.recipe.engine == "htk" else None
    aligned = Aligned({}, float(fitting.mean()), float(features.times[0]), len(features))
    return _Found(aligned.along(path, rate, first), first, kept)


def _observe(model: Model, features: Features, mean: Floats | None = None) -> tuple[Floats, Floats]:
    """The observations, and their (T, states) scores."""
    observations, emissions = model.scorer.observe(features, mean), model.scorer.emissions
    scores = emissions.scores(observations) if isinstance(emissions, GaussianEmissions) else observations
    return observations, scores[:, : model.acoustic.mixtures.states]


def _overlong(path: Alignment, rate: float) -> bool:
    return any(
        phone.end - phone.start > rate * (_LONGEST_REST if phone.label in PAUSES else _LONGEST_PHONE)
        for phone in path.phones
    )


def _good_scores(scores: Floats) -> Floats:
    """(T,) the least score of the states that fit each frame well."""
    count = min(max(round(_BEST_SHARE * scores.shape[1]), _FEWEST_BEST), scores.shape[1])
    parts = np.array_split(scores, len(scores) // _FRAMES_AT_ONCE + 1)
    return np.concatenate([np.partition(part, -count, axis=1)[:, -count].copy() for part in parts])


def _span(model: Model, path: Alignment, scores: Floats) -> tuple[int, int]:
    """The frames in which the states of the words of `path` fit best, with anything at all around them."""
    states = path.states[path.words[0].start : path.words[-1].end]
    met, chain = np.unique(states[np.append(True, states[1:] != states[:-1])], return_inverse=True)
    silence = model.acoustic.unit_states[model.acoustic.units[SILENCE, SILENCE, SILENCE]]
    filler = np.maximum(_good_scores(scores), scores[:, silence[silence >= 0]].max(axis=1))
    gains = np.column_stack([np.zeros(len(scores)), scores[:, met] - filler[:, None]]).astype(np.float32)
    spoken = np.flatnonzero(best_path(gains, np.pad(chain + 1, 1).astype(np.int32))[1])
    return int(spoken[0]), int(spoken[-1]) + 1
