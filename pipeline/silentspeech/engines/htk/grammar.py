"""What HVite needs beside the models: a dictionary, a word network and a configuration."""

import math
from collections.abc import Mapping, Sequence

from silentspeech.engines.htk.programs import template
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.names import escape, phone_alias
from silentspeech.formats.slf import NULL, Link, WordNetwork
from silentspeech.hmm.exchange import depends_on_context
from silentspeech.hmm.graph import Pronouncer
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel

ENTER, EXIT = "!ENTER", "!EXIT"


def word_network(model: NgramModel, names: Mapping[str, str]) -> WordNetwork:
    """The word loop or back-off bigram over the words in `names`, which gives HTK's name for each.

    Every word leads to one empty node at the cost of its back-off weight, and from there to every word.
    """
    named = dict(enumerate([ENTER, EXIT, *(names.get(word) for word in model.words[2:])]))
    nodes = {word: node for node, word in enumerate(word for word, name in named.items() if name)}
    back_off, unigrams, ln = len(nodes), model.orders[0], math.log(10)
    weights = (ln * unigrams.backoffs * (len(model.orders) > 1)).tolist()
    scores = (ln * unigrams.log_probabilities).tolist()
    links = [Link(node, back_off, weights[word]) for word, node in nodes.items() if word != 1]
    links += [Link(back_off, node, scores[word]) for word, node in nodes.items() if word != 0]
    for bigrams in model.orders[1:2]:
        links += [
            Link(nodes[first], nodes[second], ln * score)
            for (first, second), score in zip(
                bigrams.ids.tolist(), bigrams.log_probabilities.tolist(), strict=True
            )
            if first in nodes and second in nodes and first != 1 and second != 0
        ]
    return WordNetwork((*filter(None, named.values()), NULL), tuple(links))


def usable_pronunciations(model: AcousticModel, lexicon: Lexicon, words: Sequence[str]) -> Lexicon:
    """The words' pronunciations that have only the model's phones. A word without one is an error."""
    return {
        word: [tuple(model.phones[place] for place in phones) for phones in pronunciations]
        for word, pronunciations in zip(
            words, Pronouncer(model.phones, lexicon).pronounce(words), strict=True
        )
    }


def hvite_dictionary(lexicon: Lexicon, names: Mapping[str, str], *, silences: bool) -> str:
    """Each pronunciation under HTK's name for its word, with the word to print and a short pause.

    With `silences` it stands again with a silence after that: decoding allows one between words.
    """
    silence, pause = PAUSES[SILENCE], PAUSES[SHORT_PAUSE]
    lines = [f"{name} [] {silence}\n" for name in (ENTER, EXIT)]
    for word, name in names.items():
        head = escape(name) if name == word else f"{escape(name)} [{escape(word)}]"
        for phones in lexicon[word]:
            line = f"{head} {' '.join(map(phone_alias, phones))} {pause}"
            lines += [f"{line}\n", *[f"{line} {silence}\n"] * silences]
    return "".join(lines)


def hvite_configuration(model: AcousticModel) -> str:
    """Makes HVite give each phone the contexts that the model has."""
    expand = bool(depends_on_context(model).any())
    return template("hvite.cfg", contexts="FT"[expand], cross_word="FT"[expand and model.cross_word])
