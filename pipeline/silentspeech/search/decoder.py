"""The decoder: a model, a lexicon and a language model, ready to search with."""

import logging
from collections.abc import Sequence

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.model import SILENCE, AcousticModel
from silentspeech.hmm.scoring import Emissions
from silentspeech.search.fans import build_fans
from silentspeech.search.graph import build_graph
from silentspeech.search.histories import END_WORD, build_histories
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.rescoring import MOST_WORDS, SentenceModel, rescore
from silentspeech.search.sentence import Search, SearchSpace
from silentspeech.search.settings import FEW_PATHS, SearchSettings
from silentspeech.search.tree import build_prefix_tree

_log = logging.getLogger(__name__)

_RETRIES = (1, 3, 9)
"""The effort of each attempt, as a multiple of `search.beam`."""
_FOR_RESCORING = 2
"""The effort for a lattice that holds what a better language model would prefer."""


class Decoder:
    """Finds the best sentence of the form `sil (word sp [sil])* sil`, from any emission scores.

    It is read-only, so threads can share it. Words of `language_model` that `lexicon` lacks are left out.
    """

    def __init__(
        self,
        model: AcousticModel,
        lexicon: Lexicon,
        language_model: NgramModel,
        settings: SearchSettings,
        rescorer: SentenceModel | None = None,
    ) -> None:
        self._rescorer = rescorer
        words, histories = language_model.words, build_histories(language_model)
        graph = build_graph(build_prefix_tree(histories, words, lexicon, model.phones), build_fans(model))
        unigrams = language_model.orders[0].log_probabilities[END_WORD + 1 :]
        is_loop = len(language_model.orders) == 1 and np.ptp(unigrams) < 1e-4
        word_cost = -float(histories.log_probability[-1]) if is_loop else 0.0
        self.space = SearchSpace(graph, histories, words, model.mixtures.states, word_cost)
        self._effort, self._paths = settings.beam, settings.paths
        if lost := _unmodelled(model, lexicon, words):
            _log.warning(
                "The model lacks triphones for %d word(s), such as '%s', so they cannot be recognised. "
                "Give the model every triphone of the lexicon.",
                len(lost),
                lost[0],
            )

    def start(self, emissions: Emissions, weights: Weights) -> Search:
        """Begin a sentence whose frames are yet to come."""
        return Search(self.space, emissions, weights, self._effort, self._paths)

    def search(self, frames: Floats, emissions: Emissions, weights: Weights, quick: bool = False) -> Search:
        """A search that has taken all `frames`, and was widened if no path reached the end.

        A `quick` one keeps few paths.
        """
        paths = min(self._paths, FEW_PATHS) if quick else self._paths
        effort = self._effort * (_FOR_RESCORING if self._rescorer and not quick else 1)
        for wider in _RETRIES:
            search = Search(self.space, emissions, weights, wider * effort, paths)
            search.push(frames)
            if search.can_finish():
                break
        return search

    def decode(
        self, frames: Floats, emissions: Emissions, weights: Weights, alternatives: int = 0
    ) -> Hypothesis:
        """The best sentence for `frames` (frames, values). With `alternatives`, words get confidences too."""
        search = self.search(frames, emissions, weights)
        first = search.finish(alternatives)
        if self._rescorer and 0 < len(first.words) <= MOST_WORDS and (lattice := search.lattice()):
            return rescore(lattice, first, self._rescorer, weights, alternatives)
        return first


def _unmodelled(model: AcousticModel, lexicon: Lexicon, words: Sequence[str]) -> list[str]:
    """The words that the model cannot say between two silences. Only a model from elsewhere has any."""
    contexts = [SILENCE, *range(2, len(model.phones))]
    if (model.units[np.ix_(contexts, contexts[1:], contexts)] >= 0).all():
        return []
    numbers = {phone: number for number, phone in enumerate(model.phones)}
    return [
        word
        for word in words[END_WORD + 1 :]
        if word in lexicon
        and not any(model.can_say([numbers[p] for p in phones]) for phones in lexicon[word])
    ]
