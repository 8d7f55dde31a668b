"""Decoding problems: tiny ones, solved by trying every sentence, and one with known sentences."""

from functools import cache
from itertools import product

import numpy as np

from silentspeech.formats.arpa import NgramModel, Ngrams
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.model import SHORT_PAUSE, SILENCE, AcousticModel
from silentspeech.language.ngram import estimate

PHONES = ("sil", "sp", "a", "b", "c")
LEXICON = {
    "ab": [("a", "b")],
    "abbe": [("a", "b")],
    "abc": [("a", "b", "c"), ("a", "c")],
    "sil": [("c",)],
    "ba": [("b", "a")],
}
STATES = 12


def random_mixtures(rng, sizes, dimensions):
    weights = np.concatenate([rng.dirichlet(np.ones(size)) for size in sizes])
    shape = (len(weights), dimensions)
    arrays = (weights, rng.normal(size=shape), rng.uniform(0.2, 1.5, shape))
    return Mixtures(np.append(0, np.cumsum(sizes)).astype(np.int32), *(a.astype(np.float32) for a in arrays))


def random_model(rng, cross_word=True):
    """Triphones of two or three states that share some, with skips, a way back and a pause to skip."""
    shapes = [
        "0100 0110 0111 0000",  # sil
        "011 011 000",  # sp
        "0100 0110 0011 0000",
        "01100 01110 00111 00011 00000",
        "0100 0110 0111 0000",
    ]
    transitions = []
    for shape in shapes:
        allowed = np.array([list(row) for row in shape.split()], float)
        matrix = allowed * rng.uniform(0.2, 1, allowed.shape)
        transitions.append(matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9))
    units = np.zeros((len(PHONES),) * 3, np.int32)
    units[:, SHORT_PAUSE] = 1
    states, kinds = [[0, 1, -1], [1, -1, -1]], [0, 1]
    for left, centre, right in product((0, 2, 3, 4), (2, 3, 4), (0, 2, 3, 4)):
        units[left, centre, right] = len(states)
        kinds.append(centre if rng.random() < 0.8 else 2)
        own = [
            2 + (3 * centre + rng.integers(2 + 2 * n)) % 10 for n in range(len(transitions[kinds[-1]]) - 2)
        ]
        states.append([*own, -1][:3])
    mixtures = random_mixtures(rng, [2] * STATES, 5)
    tables = (np.array(states, np.int32), np.array(kinds, np.int32), tuple(transitions))
    return AcousticModel(PHONES, units, *tables, mixtures, np.zeros(5, np.float32), cross_word)


def random_language_model(rng, order):
    """Listed n-grams may be less likely than backing off, and may lack their shorter ones."""
    words = ("<s>", "</s>", *LEXICON, "<unk>")
    orders = []
    for n in range(1, order + 1):
        ids = np.array(list(product(range(len(words)), repeat=n)), np.int32)
        if n > 1:
            ids = ids[(rng.random(len(ids)) < 0.4) & (ids[:, 1:] != 0).all(axis=1)]
        values = rng.uniform(-2, 0, (2, len(ids))).astype(np.float32)
        orders.append(Ngrams(ids, values[0], values[1] / 2 * (n < order)))
    return NgramModel(words, tuple(orders))


def sentence_log_probability(model, words):
    listed = {
        tuple(model.words[i] for i in ids): (float(p), float(b))
        for level in model.orders
        for ids, p, b in zip(level.ids, level.log_probabilities, level.backoffs, strict=True)
    }

    def log10(gram):
        return listed[gram][0] if gram in listed else listed.get(gram[:-1], (0, 0))[1] + log10(gram[1:])

    said = ("<s>", *words, "</s>")
    return np.log(10) * sum(log10(said[:end][-len(model.orders) :]) for end in range(2, len(said) + 1))


def through(model, unit, scores, entering):
    """Viterbi through one HMM: the best score of leaving it after each number of frames."""
    with np.errstate(divide="ignore"):
        logs = np.log(model.transitions[model.unit_transitions[unit]])
    states = model.unit_states[unit][: len(logs) - 2]
    leaving, inside = entering + logs[0, -1], np.full(len(states), -np.inf)
    for t, row in enumerate(scores):
        inside = (np.append(entering[t], inside)[:, None] + logs[:-1, 1:-1]).max(axis=0) + row[states]
        leaving[t + 1] = max(leaving[t + 1], (inside + logs[1:-1, -1]).max())
    return leaving


def acoustic_scores(model, scores):
    """Sentence -> its best acoustic score, over every pronunciation and every choice of silences."""
    best = {}

    def play(left, phones, right, entering):
        if not model.cross_word:
            left = right = SILENCE
        padded = [left, *phones, right]
        for at in range(len(phones)):
            entering = through(model, model.units[tuple(padded[at : at + 3])], scores, entering)
        return entering if phones == [SILENCE] else through(model, 1, scores, entering)

    def extend(words, left, phones, entering):
        if phones == [SILENCE]:
            best[words] = max(best.get(words, -np.inf), play(left, phones, SILENCE, entering)[-1])
        following = [
            ((word,), [PHONES.index(p) for p in spelt]) for word in LEXICON for spelt in LEXICON[word]
        ]
        following += [((), [SILENCE])] * (phones != [SILENCE])
        leaving = {right: play(left, phones, right, entering) for right in {more[0] for _, more in following}}
        for word, more in following:
            if np.isfinite(leaving[more[0]][: -2 - len(word)]).any():
                extend(words + word, phones[-1], more, leaving[more[0]])

    extend((), SILENCE, [SILENCE], np.append(0, np.full(len(scores), -np.inf)))
    return {words: score for words, score in best.items() if np.isfinite(score)}


def ranked(acoustic, language_model, weights):
    """(score, sentence), best first."""
    totals = {
        words: score
        + weights.lm_factor * sentence_log_probability(language_model, words)
        + weights.insertion_penalty * len(words)
        for words, score in acoustic.items()
    }
    return sorted(((score, words) for words, score in totals.items()), reverse=True)


@cache
def spoken_case():
    """(model, lexicon, bigram): 300 words of 12 phones. Silence has the states 0 and 1, and the pause 2."""
    rng, count = np.random.default_rng(0), 14
    phones = ("sil", "sp", *(f"p{n}" for n in range(count - 2)))
    states = np.array([[0, 1], [2, -1], *([2 * n + 3, 2 * n + 4] for n in range(count - 2))], np.int32)
    chain = np.array([[0, 1, 0, 0], [0, 0.5, 0.5, 0], [0, 0, 0.5, 0.5], [0, 0, 0, 0]])
    transitions = chain, np.array([[0, 0.2, 0.8], [0, 0.5, 0.5], [0, 0, 0]])
    units = np.broadcast_to(np.arange(count, dtype=np.int32)[:, None], (count,) * 3)
    kinds = (np.arange(count) == SHORT_PAUSE).astype(np.int32)
    mixtures = random_mixtures(rng, [1] * (2 * count - 1), 1)
    model = AcousticModel(phones, units, states, kinds, transitions, mixtures, np.zeros(1, np.float32))
    lexicon = {f"w{n}": [tuple(map(str, rng.choice(phones[2:], rng.integers(3, 6))))] for n in range(300)}
    return model, lexicon, estimate([_sentence(rng, 6) for _ in range(1500)], lexicon, 2)


def _sentence(rng, length):
    """Each word is followed by one of ten."""
    return tuple(f"w{n % 300}" for n in rng.integers(300) + np.cumsum(rng.integers(1, 11, length)))


def babble(rng, length, noise):
    """A sentence of `spoken_case`, and the true log-likelihoods of noisy one-hot frames of it."""
    model, lexicon, _ = spoken_case()
    words = _sentence(rng, length)
    units = [model.phones.index(phone) for word in words for phone in lexicon[word][0]]
    states = np.repeat(model.unit_states[[SILENCE, *units, SILENCE]].ravel(), 2)
    frames = 2 * np.eye(model.mixtures.states)[states] + rng.normal(
        0, noise, (len(states), model.mixtures.states)
    )
    return words, (2 * frames / max(noise, 0.5) ** 2).astype(np.float32)
