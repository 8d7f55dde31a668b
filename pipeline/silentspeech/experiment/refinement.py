"""The first of two trainings: a small model whose alignments teach a projection, and seed the second."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from silentspeech.engines.interface import Engine, TrainingSet
from silentspeech.engines.schedule import PassRecord, Training
from silentspeech.engines.settings import TrainingSettings
from silentspeech.features.frontend import Frontend
from silentspeech.features.projection import Projection
from silentspeech.hmm.transforms import Window, learn_projection
from silentspeech.hmm.utterance import Segment
from silentspeech.workers import Workers

FIRST_SPLIT_GAIN = 10.0
REACH = 0.17
"""Seconds that a spliced frame looks each way, and so the delay that it adds to live use."""
CONTEXT = 5
"""The most frames that are spliced on each side."""
MAX_SPLICED = 1_000
FRAMES_PER_SPLICED = 20
"""With fewer training frames for each spliced value, LDA would learn their noise."""


@dataclass(frozen=True, eq=False)
class Projected:
    """What the first training hands to the second."""

    projection: Projection
    phone_labels: dict[str, Sequence[Segment]]
    """By id, for the sentences that could be aligned."""
    passes: list[PassRecord]


def project(
    engine: Engine,
    frontend: Frontend,
    data: TrainingSet,
    phones: Sequence[str],
    classes: Sequence[Sequence[str]] | None,
    settings: TrainingSettings,
    workers: Workers,
) -> Projected:
    """Train triphones of one Gaussian on `data`, which `frontend` made, and learn to tell them apart."""
    training = Training(engine, data)
    model = training.tied_triphones(training.monophones(phones), classes, FIRST_SPLIT_GAIN)
    utterances = training.data.utterances
    found = zip(utterances, engine.align(model, utterances, data.lexicon), strict=True)
    aligned = {one: path for one, path in found if path}
    width = max(columns.stop for columns in frontend.columns.values())
    window = choose_window(width, frontend.rate, sum(one.frames for one in aligned))
    paths = [path.states for path in aligned.values()]
    return Projected(
        learn_projection(list(aligned), paths, window, settings.projection, workers),
        {one.id: path.phones for one, path in aligned.items()},
        [replace(one, stage=f"{one.stage}, before LDA") for one in training.passes],
    )


def choose_window(width: int, rate: float, frames: int) -> Window:
    """As many neighbours within `REACH` as `frames` training frames of `width` statics can support."""
    reach = int(REACH * rate)
    room = min(MAX_SPLICED, frames // FRAMES_PER_SPLICED) // width
    context = min(max((room - 1) // 2, 1), CONTEXT, reach)
    return Window(width, context, reach // context if context else 1)
