"""The training of `standard`: a first alignment, a design that suits the corpus, and the final model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from silentspeech.engines.interface import Engine, TrainingSet
from silentspeech.engines.schedule import FIRST_SPLIT_GAIN, Trained, Training, warn_of_rare_phones
from silentspeech.engines.settings import TrainingSettings
from silentspeech.evaluation.results import Choice
from silentspeech.features.projection import Projection
from silentspeech.hmm.transforms import Window
from silentspeech.hmm.utterance import Utterance
from silentspeech.runtime.workers import Workers
from silentspeech.training.candidates import CandidateTrainer, FrameLabels
from silentspeech.training.choices import Chooser, first_design
from silentspeech.training.held_out import hold_out
from silentspeech.training.rough_start import rough_phones
from silentspeech.training.sound import align_sound

SCARCE_FRAMES = 300
"""For each static value. With fewer, a projection may cost more than it gains."""
_SENSORS, _SOUND, _LABELS = "from the frames", "from the sound", "from phone_labels"


class Suited(NamedTuple):
    """A trained model, the projection of its frames, and what was chosen on the way."""

    trained: Trained
    projection: Projection | None
    choices: list[Choice]


def train_suited(
    engine: Engine,
    data: TrainingSet,
    sound: Callable[[Sequence[Utterance]], Sequence[Utterance]],
    phones: Sequence[str],
    classes: Sequence[Sequence[str]] | None,
    settings: TrainingSettings,
    window: Window,
    folder: Path,
    seed: int,
    workers: Workers,
) -> Suited:
    """Train on frames that are not projected. `sound` gives the `sound_utterances` of some of them.

    `phones` and `classes` are as for `train_model`. `folder` takes files that are not needed afterwards.
    """
    whole, lexicon = Training(engine, data), data.lexicon
    warn_of_rare_phones(phones, whole.examples)
    usable = whole.data.utterances
    learnt, held_out = hold_out(usable, lexicon, seed)
    given = {one.id: data.phone_labels[one.id] for one in learnt if one.id in data.phone_labels}
    own = Training(engine, TrainingSet(learnt, lexicon, given or rough_phones(learnt, lexicon, workers.jobs)))
    starts = {_LABELS if given else _SENSORS: own.teach(phones, classes, FIRST_SPLIT_GAIN)}
    if settings.sound and held_out and not given:  # nothing else would tell that the sound is bad
        heard = align_sound(engine, TrainingSet(sound(learnt), lexicon), phones, classes)
        starts = {_SOUND: heard, **starts} if heard else starts

    frames, all_frames = (sum(one.frames for one in part) for part in (learnt, usable))
    candidates = CandidateTrainer(engine, learnt, lexicon, window, folder / "trials", seed, workers)
    chooser = Chooser(candidates, learnt, held_out, lexicon, workers)
    labels = {name: FrameLabels.of(one.model, one.alignments.items()) for name, one in starts.items()}
    start = chooser.start(labels, first_design(settings, window, frames))
    scale = 1 if settings.split_gain else (all_frames / frames) ** 0.5
    design = chooser.size(settings, scale, frames < SCARCE_FRAMES * window.width)

    final = chooser.trial.candidate
    if held_out:
        everything = CandidateTrainer(engine, usable, lexicon, window, folder / "all", seed, workers)
        final = everything.train(candidates.align(chooser.trial.teacher, usable), design)
    trained = whole.result(final.model, [one.id for one in usable if one.id not in final.labels.contexts])
    return Suited(replace(trained, passes=starts[start].passes), final.projection, chooser.choices)
