"""Suiting a model's start and sizes to a corpus, one at a time, by the evidence of held-out sentences."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from silentspeech.arrays import Longs
from silentspeech.engines.settings import PROJECTION, SMOOTHING, TrainingSettings
from silentspeech.evaluation.results import Choice
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.shared_mixtures import Sizes
from silentspeech.hmm.transforms import RIDGE, SCARCE_RIDGE, Window, usual_ridge
from silentspeech.hmm.utterance import Utterance
from silentspeech.progress import track
from silentspeech.runtime.workers import Workers
from silentspeech.training.candidates import CandidateModel, CandidateTrainer, Design, FrameLabels
from silentspeech.training.held_out import is_better, phone_accuracy, phone_errors

SPLIT_GAIN, SPLIT_FRAMES = 0.3, 60_000
"""The gain that a split needs at so many frames. It grows as their root."""
MMI_PASSES = 4
MOST_ROUNDS = 3
"""Of aligning the sentences and learning from that."""
_MARGIN = 1.0
"""Standard errors by which another value must be ahead."""
_EASY, _EASY_MARGIN, _HARD_MARGIN = 85.0, -1.0, 2.0
"""The margins for MMI, above and below this phone accuracy. With few words, all met in training, it gains
more in words than in phones; with many, it can gain in phones and lose in words."""
_TEACHER_GAIN, _TEACHER_STATES = 1.2, 1_000
"""A model that aligns its own training sentences is kept small, or it would only find its labels again."""


def first_design(settings: TrainingSettings, window: Window, frames: int) -> Design:
    """The user's settings, and where these are empty, what suits most corpora of so many frames."""
    sizes = Sizes(
        settings.split_gain or SPLIT_GAIN * (frames / SPLIT_FRAMES) ** 0.5,
        settings.max_states,
        settings.gaussians,
        settings.pause_gaussians,
        SMOOTHING if settings.smoothing is None else settings.smoothing,
        settings.variance_floor,
    )
    projection = PROJECTION if settings.projection is None else settings.projection
    return Design(projection, usual_ridge(window, frames), sizes, settings.mmi_passes or 0)


@dataclass(frozen=True, eq=False)
class _Trial:
    """A candidate, the one whose alignments it learnt from, and its errors in each held-out sentence."""

    candidate: CandidateModel
    teacher: CandidateModel
    errors: Longs | None


class Chooser:
    """Keeps the best `trial`, and the `choices` that led to it. Without `held_out`, it is the first."""

    def __init__(
        self,
        candidates: CandidateTrainer,
        learnt: Sequence[Utterance],
        held_out: Sequence[Utterance],
        lexicon: Lexicon,
        workers: Workers,
    ) -> None:
        self._candidates, self._learnt, self._held_out = candidates, learnt, held_out
        self._lexicon, self._workers = lexicon, workers
        self.choices: list[Choice] = []
        self.trial: _Trial

    def start(self, starts: Mapping[str, FrameLabels], design: Design) -> str:
        """The name of the best of these first alignments, of which the first is the usual one."""
        names = list(starts)
        self.trial = self._realigned(starts[names[0]], design)
        chosen = self._choose("first alignment", names, lambda name: self._realigned(starts[name], design))
        self._choose(
            "rounds of alignment",
            range(1, MOST_ROUNDS + 1),
            lambda _: self._realigned(self.trial.candidate.labels, design),
            while_better=True,
        )
        return str(chosen)

    def size(self, settings: TrainingSettings, scale: float, scarce: bool) -> Design:
        """The design for all sentences, which have `scale` times the split gain of those learnt here.

        With `scarce` frames, smaller and smoother models are tried; otherwise larger and sharper ones.
        """
        design = self.trial.candidate.design
        gain, smoothing = design.sizes.split_gain, design.sizes.smoothing
        sizes = [design.projection, *([24, 0] if scarce else [48])]
        self._setting(settings, "projection", sizes, lambda old, size: replace(old, projection=size))
        if self.trial.candidate.projection and scarce:
            ridges = dict.fromkeys([design.ridge, RIDGE, SCARCE_RIDGE])
            self._vary("ridge of LDA", list(ridges), lambda old, ridge: replace(old, ridge=ridge))
        self._setting(
            settings,
            "smoothing",
            [smoothing, smoothing * (2.5 if scarce else 0.4)],
            lambda old, frames: replace(old, sizes=replace(old.sizes, smoothing=frames)),
        )
        self._setting(
            settings,
            "split_gain",
            [float(f"{gain * scale * ratio:.2g}") for ratio in (1, 3 if scarce else 0.4)],
            lambda old, gain: replace(old, sizes=replace(old.sizes, split_gain=gain / scale)),
        )
        easy = self.trial.errors is not None and self._accuracy(self.trial.errors) > _EASY
        margin = _EASY_MARGIN if easy else _HARD_MARGIN
        self._setting(
            settings, "mmi_passes", [0, MMI_PASSES], lambda old, n: replace(old, mmi_passes=n), margin
        )
        design = self.trial.candidate.design
        return replace(design, sizes=replace(design.sizes, split_gain=design.sizes.split_gain * scale))

    def _setting(
        self,
        settings: TrainingSettings,
        name: str,
        values: Sequence[Any],
        change: Callable[[Design, Any], Design],
        margin: float = _MARGIN,
    ) -> None:
        if (given := getattr(settings, name)) is None:
            self._vary(f"training.{name}", values, change, margin)
        else:
            self.choices.append(Choice(f"training.{name}", _shown(given), "The recipe sets it.", {}))

    def _vary(
        self,
        subject: str,
        values: Sequence[Any],
        change: Callable[[Design, Any], Design],
        margin: float = _MARGIN,
    ) -> None:
        def attempt(value: Any) -> _Trial:
            best = self.trial.candidate
            return self._tried(best.labels, change(best.design, value), self.trial.teacher)

        self._choose(subject, values, attempt, margin)

    def _choose(
        self,
        subject: str,
        values: Iterable[Any],
        attempt: Callable[[Any], _Trial],
        margin: float = _MARGIN,
        while_better: bool = False,
    ) -> Any:
        """Keep the first of `values`, which `trial` has now, unless the `attempt` of another is better."""
        first, *others = values
        if self.trial.errors is None:
            self.choices.append(Choice(subject, _shown(first), "Too few sentences to hold any out.", {}))
            return first
        chosen, least, tried = first, self.trial.errors, {_shown(first): self._accuracy(self.trial.errors)}
        for value in track(others, f"Choosing: {subject}", len(others)):
            trial = attempt(value)
            assert trial.errors is not None
            tried[_shown(value)] = self._accuracy(trial.errors)
            if is_better(trial.errors, least, margin):
                chosen, least, self.trial = value, trial.errors, trial
            if (chosen == value) != while_better:
                break
        reason = "It is clearly better." if chosen != first else "No other is clearly better."
        if margin < 0:
            reason = (
                "It is no worse, and helps where most phones are right."
                if chosen != first
                else "The other is worse."
            )
        self.choices.append(
            Choice(subject, _shown(chosen), reason if others else "There is no other.", tried)
        )
        return chosen

    def _realigned(self, labels: FrameLabels, design: Design) -> _Trial:
        """A small model learns from `labels`, and its alignments teach one of this `design`."""
        states = min(_TEACHER_STATES, design.sizes.max_states)
        sizes = replace(design.sizes, split_gain=_TEACHER_GAIN, max_states=states, gaussians=1)
        teacher = self._candidates.train(labels, replace(design, sizes=sizes, mmi_passes=0))
        return self._tried(self._candidates.align(teacher, self._learnt), design, teacher)

    def _tried(self, labels: FrameLabels, design: Design, teacher: CandidateModel) -> _Trial:
        candidate = self._candidates.train(labels, design)
        if not self._held_out:
            return _Trial(candidate, teacher, None)
        frames = self._candidates.frames(candidate.projection, self._held_out)
        return _Trial(candidate, teacher, phone_errors(candidate.model, frames, self._lexicon, self._workers))

    def _accuracy(self, errors: Longs) -> float:
        return round(phone_accuracy(errors, self._held_out, self._lexicon), 1)


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
