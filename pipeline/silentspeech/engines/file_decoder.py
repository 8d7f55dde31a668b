"""The built-in engine's decoding of feature files."""

from collections.abc import Callable, Sequence

from silentspeech.formats.parameters import read_parameters
from silentspeech.hmm.scoring import Emissions
from silentspeech.hmm.utterance import Utterance
from silentspeech.progress import track
from silentspeech.runtime.workers import SERIAL, Workers
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.lattice import Lattice

_NEAR = 1.25
"""A search's lattices serve for factors within this ratio of its own. The paths that a higher factor
prefers are pruned, so at twice the factor a lattice can give half the words that a search gets right."""
_WORD = 5.0
"""And for penalties within this many factors, which is about the cost of a word."""


class BuiltinFileDecoder:
    """A `FileDecoder` made of a decoder and the emissions that it reads."""

    def __init__(self, decoder: Decoder, emissions: Emissions, workers: Workers = SERIAL) -> None:
        self._decoder, self._emissions, self._workers = decoder, emissions, workers

    def decode(
        self, utterances: Sequence[Utterance], weights: Weights, alternatives: int = 0
    ) -> list[Hypothesis]:
        """See `FileDecoder.decode`."""
        items = ((utterance, weights, alternatives) for utterance in utterances)
        found = self._workers.map(_decode, (self._decoder, self._emissions), items)
        return list(track(found, "Decoding", len(utterances)))

    def sweep(self, utterances: Sequence[Utterance]) -> Callable[[Weights], list[Hypothesis]]:
        """See `FileDecoder.sweep`. Each factor costs a search, whose lattices serve for its penalties."""
        searched: dict[Weights, list[Lattice | None]] = {}

        def decode(weights: Weights) -> list[Hypothesis]:
            near = next((earlier for earlier in searched if self._are_near(weights, earlier)), weights)
            if near not in searched:
                items = ((utterance, weights) for utterance in utterances)
                searched[near] = list(self._workers.map(_lattice, (self._decoder, self._emissions), items))
            return [
                lattice.best(weights) if lattice else Hypothesis(found=False) for lattice in searched[near]
            ]

        return decode

    def _are_near(self, a: Weights, b: Weights) -> bool:
        a, b = map(self._decoder.space.effective_weights, (a, b))
        low, high = sorted((a.lm_factor, b.lm_factor))
        return high <= _NEAR * low and abs(a.insertion_penalty - b.insertion_penalty) <= _WORD * high


def _decode(shared: tuple[Decoder, Emissions], item: tuple[Utterance, Weights, int]) -> Hypothesis:
    (decoder, emissions), (utterance, weights, alternatives) = shared, item
    return decoder.decode(read_parameters(utterance.features).values, emissions, weights, alternatives)


def _lattice(shared: tuple[Decoder, Emissions], item: tuple[Utterance, Weights]) -> Lattice | None:
    (decoder, emissions), (utterance, weights) = shared, item
    return decoder.search(read_parameters(utterance.features).values, emissions, weights, True).lattice()
