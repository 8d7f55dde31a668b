"""What `standard` adds around the paper's schedule: a learnt projection before it, and sharpening after it.

Both work from an engine's alignments, and so serve either engine.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from silentspeech.engines.interface import Engine, TrainingSet
from silentspeech.engines.schedule import PassRecord, Trained, Training
from silentspeech.engines.settings import TrainingSettings
from silentspeech.errors import InputError
from silentspeech.features.projection import Projection
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.baum_welch import MIN_EXAMPLES
from silentspeech.hmm.discrimination import discriminate, smooth_variances
from silentspeech.hmm.model import PAUSES, AcousticModel
from silentspeech.hmm.transforms import Window, learn_projection
from silentspeech.hmm.utterance import Alignment, Segment, Utterance
from silentspeech.workers import Workers

FIRST_SPLIT_GAIN = 10.0
"""Of the trees of the first model, whose states are LDA's classes."""
REACH = 0.17
"""Seconds that a spliced frame looks each way, and so the delay that it adds to live use."""
CONTEXT = 5
"""The most frames that are spliced on each side."""
MAX_SPLICED = 1_000
FRAMES_PER_SPLICED = 20
"""With fewer training frames for each spliced value, LDA would learn their noise."""
LEAST_FRAMES_PER_STATIC = 150
"""With fewer training frames for each static value, LDA and MMI lose more than they gain."""


@dataclass(frozen=True, eq=False)
class Projected:
    """What the first training hands to the second."""

    projection: Projection
    phone_labels: dict[str, Sequence[Segment]]
    """By id, for the sentences that could be aligned."""
    passes: list[PassRecord]


def project(
    engine: Engine,
    window: Window,
    data: TrainingSet,
    phones: Sequence[str],
    classes: Sequence[Sequence[str]] | None,
    settings: TrainingSettings,
    workers: Workers,
) -> Projected:
    """Train triphones of one Gaussian on `data`, and learn to tell their states apart."""
    training = Training(engine, data)
    first = settings.model_copy(update={"split_gain": FIRST_SPLIT_GAIN, "tree_passes": 1})
    model = training.tied_triphones(training.monophones(phones), classes, first)
    aligned = _align(engine, model, training.data.utterances, data.lexicon)
    paths = [path.states for path in aligned.values()]
    return Projected(
        learn_projection(list(aligned), paths, window, settings.projection, workers),
        {one.id: path.phones for one, path in aligned.items()},
        [replace(one, stage=f"{one.stage}, before LDA") for one in training.passes],
    )


def sharpen(
    engine: Engine,
    trained: Trained,
    data: TrainingSet,
    settings: TrainingSettings,
    seed: int,
    workers: Workers,
) -> AcousticModel:
    """Smooth the variances and train discriminatively, as far as `settings` ask for either."""
    model = trained.model
    if not (settings.smoothing or settings.mmi_passes):
        return model
    aligned = _align(
        engine, model, [one for one in data.utterances if one.id not in trained.skipped], data.lexicon
    )
    paths = [path.states for path in aligned.values()]
    if settings.smoothing:
        model = smooth_variances(model, paths, settings.smoothing)
    model = discriminate(model, list(aligned), paths, settings.mmi_passes, seed, workers)
    # Rare phones keep their flat start: MMI meets them mostly as rivals, and drives them away from speech.
    examples = Counter(phone.label for path in aligned.values() for phone in path.phones)
    rare = [examples[phone] < MIN_EXAMPLES and phone not in PAUSES for phone in model.phones]
    states = model.unit_states[np.unique(model.units[:, rare])]
    return replace(model, mixtures=model.mixtures.with_gaussians(trained.model.mixtures, states))


def choose_window(width: int, rate: float, frames: int) -> Window | None:
    """As many neighbours within `REACH` as `frames` training frames of `width` statics can support.

    None where the frames are too few to learn any projection from.
    """
    reach = int(REACH * rate)
    room = min(MAX_SPLICED, frames // FRAMES_PER_SPLICED) // width
    context = min(max((room - 1) // 2, 1), CONTEXT, reach)
    window = Window(width, context, reach // context if context else 1)
    return window if frames >= LEAST_FRAMES_PER_STATIC * width else None


def _align(
    engine: Engine, model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon
) -> dict[Utterance, Alignment]:
    found = zip(utterances, engine.align(model, utterances, lexicon), strict=True)
    if not (aligned := {one: path for one, path in found if path}):
        raise InputError(
            f"No training sentence, such as {utterances[0].id}, could be aligned with its text. "
            "Check that the texts are what was said."
        )
    return aligned
