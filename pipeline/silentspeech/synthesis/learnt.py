"""A voice that was learnt from a person: its folder, and how it speaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit
from torch import Tensor, nn

from silentspeech.arrays import Doubles, Floats
from silentspeech.errors import InputError
from silentspeech.features.streams import Features
from silentspeech.files import read_bytes
from silentspeech.formats.dictionary import format_dictionary, read_dictionary
from silentspeech.hmm.utterance import Segment
from silentspeech.neural.layers import one_thread
from silentspeech.synthesis.articulation import Articulation, agreement
from silentspeech.synthesis.labels import PAUSE, PhoneSequence, centres, progress_at, state_at
from silentspeech.synthesis.networks import PITCH, VOICING, AcousticNetwork, ArticulationNetwork
from silentspeech.synthesis.pitch import FRAME_RATE, HOP
from silentspeech.synthesis.spelling import VoiceLexicon
from silentspeech.synthesis.timing import mouthed_boundaries, usual_boundaries
from silentspeech.synthesis.vocoder import BANDS, Acoustics, sharpened, synthesise

_WEIGHTS, _LEXICON = "voice.safetensors", "lexicon.txt"
_PAUSE_STATE = 10
"""Frames of each state of the pauses around a phrase that is read from text."""
_LEAD = 4
"""Frames that are kept before the first phone, where speech need not be on a clock."""
_MARGIN = 100
"""Frames before the first word and after the last in which there may be breath. Beyond, all is silent."""
_SHORTEST_PAUSE = 20
"""Frames between two recognised words. A shorter gap is the mouth's way from one to the other."""
_LONGEST_PIECE = 1200
"""Frames that are timed at once, since that takes memory as their square."""
_ARTICULATION_WEIGHT = 0.15
"""Of a frame's evidence: neighbouring frames tell much the same."""
_TIMING_ERROR = 1.0
"""Frames, as a deviation."""
_LEAST_AGREEMENT = 0.1
"""Of the usual. It is low, since even the features of a shifted region improve the timing."""


class _Word(NamedTuple):
    """A recognised word, and its time in frames."""

    text: str
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class LearntVoice:
    """Networks that serve any model: articulation is used only where it bears the recognised words out."""

    lexicon: VoiceLexicon
    acoustic: AcousticNetwork
    articulation: ArticulationNetwork

    def prepare(self) -> None:
        """Load now all that the first sentence would wait for."""
        if (word := self.lexicon.sayable_word()) is None:
            raise InputError(f"The voice's {_LEXICON} has other phones. Copy the voice, or make it again.")
        still = Features(np.arange(50) / 50, np.zeros((50, len(self.articulation.scale) // 2), np.float32))
        self.follow([Segment(word, 10, 40)], still, on_clock=True)
        self.lexicon.prepare()

    def read(self, text: str) -> Floats:
        """The samples of `text`, with the lengths and the pitch that the speaker would give it."""
        parts = [np.zeros(0, np.float32)]
        for words in self.lexicon.phrases(text):
            sequence = PhoneSequence.of([PAUSE, *self.lexicon.spell(words), PAUSE])
            vectors, lengths = self._encode(sequence)
            boundaries = usual_boundaries(sequence, lengths, _PAUSE_STATE)
            first = int(boundaries[sequence.word_starts[1]]) - _LEAD
            parts.append(synthesise(self._decode(vectors, boundaries, None))[first * HOP :])
        return np.concatenate(parts)

    def follow(
        self, segments: Sequence[Segment], features: Features, *, on_clock: bool, articulated: bool = True
    ) -> Floats:
        """The samples of recognised words, timed as they were mouthed in the `features`.

        They run from 0 on the features' clock to their end if `on_clock`, and else from the first sound.
        Unless `articulated`, only the words and their times count.
        """
        origin = 0.0 if on_clock else float(features.times[0])
        step = float(np.diff(features.times).mean()) if len(features) > 1 else 0.0
        times = (np.append(features.times, features.times[-1] + step) - origin) * FRAME_RATE
        words = [_Word(word.label, times[word.start], times[word.end]) for word in segments]
        fits = articulated and 2 * features.coefficients.shape[1] == len(self.articulation.scale)
        articulation = Articulation.of(features, origin) if fits else None
        sound, onsets = np.zeros(max(1, round(times[-1])) * HOP, np.float32), []
        for piece, start, stop in _pieces(words, 0, len(sound) // HOP):
            acoustics, onset = self._timed(piece, start, stop, articulation)
            sound[start * HOP : stop * HOP] = synthesise(_blurred(acoustics))
            onsets.append(start + onset)
        return sound if on_clock else sound[max(0, int(onsets[0]) - _LEAD) * HOP :]

    def _timed(
        self, words: Sequence[_Word], start: int, stop: int, articulation: Articulation | None
    ) -> tuple[Acoustics, float]:
        """The frames `start:stop`, and where among them the first word begins."""
        spellings, spans, last = [PAUSE], {}, words[0].start
        for word, spelling in zip(words, self.lexicon.spell([word.text for word in words]), strict=True):
            spellings += [PAUSE, spelling] if word.start - last > _SHORTEST_PAUSE else [spelling]
            spans[len(spellings) - 1], last = (word.start - start, word.end - start), word.end
        sequence = PhoneSequence.of([*spellings, PAUSE])
        vectors, lengths = self._encode(sequence)
        if articulation:
            articulation = articulation.centred(words[0].start, words[-1].end)
            evidence = articulation.evidence(start, stop, self.articulation)
            scores = _ARTICULATION_WEIGHT * evidence[:, sequence.states].T.astype(float)
            boundaries = mouthed_boundaries(sequence, lengths, spans, scores)
            heard = sequence.states[state_at(boundaries, centres(0, stop - start))]
            least = _LEAST_AGREEMENT * float(self.articulation.usual_agreement)
            # Another camera, region or way of mouthing gives features that speak against the words.
            if agreement(evidence, heard, self.articulation) > least:
                rows = articulation.at(centres(start, stop), self.articulation)
                return self._decode(vectors, boundaries, rows), boundaries[sequence.word_starts[1]]
        boundaries = mouthed_boundaries(sequence, lengths, spans, np.zeros((len(lengths), stop - start)))
        return self._decode(vectors, boundaries, None), boundaries[sequence.word_starts[1]]

    def _encode(self, sequence: PhoneSequence) -> tuple[Tensor, Doubles]:
        with torch.inference_mode(), one_thread():
            vectors, lengths = self.acoustic.encode(
                *map(torch.from_numpy, (sequence.phones, sequence.positions))
            )
        return vectors, lengths.double().numpy()

    def _decode(self, vectors: Tensor, boundaries: Doubles, rows: Floats | None) -> Acoustics:
        times = centres(0, round(boundaries[-1]))
        if rows is None:
            rows = np.zeros((len(times), len(self.articulation.scale)), np.float32)
        inputs = map(torch.from_numpy, (progress_at(boundaries, times), rows))
        with torch.inference_mode(), one_thread():
            frames = self.acoustic.decode(vectors[state_at(boundaries, times)], *inputs).numpy()
        # A frame that is probably voiced is voiced: half of each would sound hoarse.
        return Acoustics(sharpened(frames[:, :BANDS]), frames[:, PITCH], expit(3 * frames[:, VOICING]))

    def save(self, folder: Path) -> dict[str, object]:
        """Write the weights and the lexicon into a draft folder. Returns what `load` needs beside them."""
        (folder / _WEIGHTS).write_bytes(save(self._networks().state_dict()))
        (folder / _LEXICON).write_bytes(format_dictionary(self.lexicon.lexicon).encode())
        return {"phones": self.lexicon.phones, "language": self.lexicon.language}

    @classmethod
    def load(cls, folder: Path, phones: Sequence[str], language: str) -> Self:
        """Read what `save` wrote."""
        lexicon = VoiceLexicon(tuple(phones), read_dictionary(folder / _LEXICON), language)
        try:
            weights = load(read_bytes(folder / _WEIGHTS))
            if not all(values.isfinite().all() for values in weights.values()):
                raise ValueError("a weight is not finite")
            sizes = len(phones), len(weights["articulation.scale"])
            voice = cls(lexicon, AcousticNetwork(*sizes), ArticulationNetwork(*sizes))
            voice._networks().eval().load_state_dict(weights)
        except (SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{folder / _WEIGHTS} is damaged. Copy the voice, or make it again.") from error
        return voice

    def _networks(self) -> nn.Module:
        return nn.ModuleDict({"acoustic": self.acoustic, "articulation": self.articulation})


def _blurred(acoustics: Acoustics) -> Acoustics:
    """The mean amplitudes over the error that remains in the timing."""
    return acoustics._replace(
        envelope=np.log(gaussian_filter1d(np.exp(acoustics.envelope), _TIMING_ERROR, axis=0))
    )


def _pieces(words: Sequence[_Word], start: int, stop: int) -> Iterator[tuple[Sequence[_Word], int, int]]:
    """Words and the frames around them, parted at the widest gaps until each piece is short enough."""
    start, stop = max(start, int(words[0].start) - _MARGIN), min(stop, int(words[-1].end) + _MARGIN)
    if stop - start <= _LONGEST_PIECE or len(words) == 1:
        if stop > start:
            yield words, start, stop
        return
    gaps = np.array([after.start - before.end for before, after in pairwise(words)])
    cut = 1 + int(np.argmax(gaps - abs(np.linspace(-1, 1, len(gaps)))))  # of equal gaps, the middle one
    middle = round((words[cut - 1].end + words[cut].start) / 2)
    yield from _pieces(words[:cut], start, middle)
    yield from _pieces(words[cut:], middle, stop)
