"""What a recipe may add around the paper's schedule: a learnt projection before it, and sharpening after it.

Both work from an engine's alignments, and so serve either engine.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from silentspeech.arrays import Ints
from silentspeech.engines.interface import Engine, TrainingSet
from silentspeech.engines.schedule import FIRST_SPLIT_GAIN, PassRecord, Trained, Training, alignments
from silentspeech.engines.settings import PROJECTION, SMOOTHING, TrainingSettings
from silentspeech.features.projection import Projection
from silentspeech.hmm.baum_welch import MIN_EXAMPLES
from silentspeech.hmm.mmi import smooth_variances, train_mmi
from silentspeech.hmm.model import PAUSES, AcousticModel
from silentspeech.hmm.transforms import Window, train_lda_mllt
from silentspeech.hmm.utterance import Segment
from silentspeech.runtime.workers import Workers

REACH = 0.17
"""Seconds that a spliced frame looks each way, and so the delay that it adds to live use."""
_MOST_REACH = 0.2
CONTEXT = 5
"""The most frames that are spliced on each side."""
MAX_SPLICED = 700
FRAMES_PER_SPLICED = 20
"""With fewer training frames for each spliced value, LDA would learn their noise."""
LEAST_FRAMES_PER_STATIC = 40
"""With fewer training frames for each static value, there is too little to learn a projection from."""


@dataclass(frozen=True, eq=False)
class Projected:
    """What the first training hands to the second."""

    projection: Projection
    phone_labels: dict[str, Sequence[Segment]]
    """By id, for the sentences that monophones are trained on."""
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
    seeds, paths, phones_said = set(training.sample.utterances), {}, dict[str, Sequence[Segment]]()
    for one, path in alignments(engine, model, training.data.utterances, data.lexicon):
        paths[one] = path.states
        if one in seeds:
            phones_said[one.id] = path.phones
    return Projected(
        train_lda_mllt(
            list(paths), list(paths.values()), window, settings.projection or PROJECTION, None, workers
        ),
        phones_said,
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
    model, smoothing = trained.model, SMOOTHING if settings.smoothing is None else settings.smoothing
    if not (smoothing or settings.mmi_passes):
        return model
    usable = [one for one in data.utterances if one.id not in trained.skipped]
    aligned, paths, examples = [], [], Counter[str]()
    for one, path in alignments(engine, model, usable, data.lexicon):
        aligned.append(one)
        paths.append(path.states)
        examples.update(phone.label for phone in path.phones)
    if smoothing:
        model = smooth_variances(model, paths, smoothing)
    model = train_mmi(model, aligned, paths, settings.mmi_passes or 0, seed, workers)
    return keep_rare_phones(model, trained.model, np.array([examples[one] for one in model.phones], np.int32))


def keep_rare_phones(model: AcousticModel, before: AcousticModel, examples: Ints) -> AcousticModel:
    """`model` with the Gaussians from `before` MMI for the phones that have few `examples`, (phones,).

    MMI meets those mostly as competitors, and drives them away from speech.
    """
    rare = (examples < MIN_EXAMPLES) & (np.arange(len(examples)) >= len(PAUSES))
    states = model.unit_states[np.unique(model.units[:, rare])]
    return replace(model, mixtures=model.mixtures.with_gaussians(before.mixtures, states))


def choose_window(width: int, rate: float, frames: int) -> Window | None:
    """As many neighbours within `REACH` as `frames` training frames of `width` statics can support.

    None where the frames are too few to learn any projection from.
    """
    reach = int(REACH * rate)
    room = min(MAX_SPLICED, frames // FRAMES_PER_SPLICED) // width
    context = min(max((room - 1) // 2, 1), CONTEXT, reach)
    # Smoothing reads up to a step further.
    window = Window(
        width, context, min(reach // max(context, 1), (int(_MOST_REACH * rate) + 1) // (context + 1)) or 1
    )
    return window if frames >= LEAST_FRAMES_PER_STATIC * width else None
