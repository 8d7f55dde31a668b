"""Small models and corpora with known answers, for the tests of training and alignment."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

from silentspeech.engines.interface import TrainingSet
from silentspeech.formats.mixtures import Mixtures
from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.alignment import Aligner
from silentspeech.hmm.building import flat_start
from silentspeech.hmm.utterance import Segment, Utterance

PHONES = ["a", "i", "u", "p", "t", "k"]
LEXICON = {word: [tuple(word)] for word in ("pa", "ti", "ku", "api", "uta", "ika", "tup", "kat", "pik", "a")}


def random_mixtures(rng, sizes, dimensions):
    weights = np.concatenate([rng.dirichlet(np.full(size, 3)) for size in sizes])
    shape = (len(weights), dimensions)
    values = (weights, rng.normal(size=shape), rng.uniform(0.7, 2, shape))
    return Mixtures(np.cumsum([0, *sizes], dtype=np.int32), *(each.astype(np.float32) for each in values))


def random_triphones(rng, cross_word=True):
    """Phones `a` and `b` of one or two states, with another unit in every context."""
    model = flat_start(["a", "b"], np.zeros(2), np.ones(2), 1e-6)
    units = model.units.copy()
    units[:, 2:] = 2 + np.arange(32).reshape(4, 2, 4)
    unit_states = np.vstack([model.unit_states[:2], rng.integers(3, 12, (32, 3))]).astype(np.int32)
    kinds = np.concatenate([[0, 1], rng.integers(2, 4, 32)]).astype(np.int32)
    unit_states[kinds == 2, 1:] = unit_states[kinds == 3, 2:] = -1
    one = np.array([[0, 1, 0], [0, 0.3, 0.7], [0, 0, 0]])
    two = np.array([[0, 0.8, 0.2, 0], [0, 0.5, 0.4, 0.1], [0, 0.1, 0.3, 0.6], [0, 0, 0, 0]])
    return replace(
        model,
        units=units,
        unit_states=unit_states,
        unit_transitions=kinds,
        transitions=(*model.transitions[:2], one, two),
        mixtures=random_mixtures(rng, rng.integers(1, 4, 12), 2),
        cross_word=cross_word,
    )


def gaussian_logs(mixtures, frames):
    """(frames, gaussians) with the weights."""
    densities = norm.logpdf(frames[:, None].astype(float), mixtures.means, np.sqrt(mixtures.variances))
    return densities.sum(axis=2) + np.log(mixtures.weights)


def state_logs(mixtures, frames):
    parts = np.split(gaussian_logs(mixtures, frames), mixtures.offsets[1:-1], axis=1)
    return np.stack([logsumexp(part, axis=1) for part in parts], axis=1)


def all_paths(model, lexicon, words, frames):
    """Every path as (log probability, states, transitions taken), by enumeration."""
    scores = state_logs(model.mixtures, frames)

    def walk(units, position, log, states, taken):
        if not units:
            if len(states) == len(frames):
                yield log, states, taken
            return
        kind = model.unit_transitions[units[0]]
        row = model.transitions[kind][position]
        for target in np.flatnonzero(row):
            step, onward = log + np.log(row[target]), (*taken, (kind, position, target))
            if target == len(row) - 1:
                yield from walk(units[1:], 0, step, states, onward)
            elif len(states) < len(frames):
                state = model.unit_states[units[0], target - 1]
                yield from walk(units, target, step + scores[len(states), state], (*states, state), onward)

    for chosen in product(*(lexicon[word] for word in words)):
        spelt = [[0], *([model.phones.index(phone) for phone in word] for word in chosen), [0]]
        units = [0]
        for before, word, after in zip(spelt, spelt[1:], spelt[2:], strict=False):
            line = [before[-1], *word, after[0]] if model.cross_word else [0, *word, 0]
            units += [*(model.units[tuple(line[at : at + 3])] for at in range(len(word))), 1]
        yield from walk([*units, 0], 0, 0.0, (), ())


def save(folder, name, words, frames):
    write_parameters(folder / f"{name}.htk", frames, 60)
    return Utterance(name, tuple(words), folder / f"{name}.htk", len(frames))


def speak(rng, words, lexicon=LEXICON, dimensions=8):
    """Frames in which a phone starts halfway from the one before it, and the true phone segments."""
    targets = dict(
        zip(["sil", *PHONES, "x"], 3 * np.random.default_rng(7).normal(size=(8, dimensions)), strict=True)
    )
    phones = ["sil"]
    for word in words:
        phones += [*lexicon[word][rng.integers(len(lexicon[word]))], *["sp"] * (rng.random() < 0.15)]
    phones.append("sil")
    rows, segments, previous = [], [], targets["sil"]
    for phone in phones:
        target, length = targets.get(phone, targets["sil"]), rng.integers(4, 8) + 6 * (phone in ("sil", "sp"))
        segments.append(Segment(phone, len(rows), len(rows) + length))
        rows += [
            target if phone in ("sil", "sp") else 0.7 * target + 0.3 * previous,
            *[target] * (length - 1),
        ]
        previous = target
    return np.array(rows) + 0.5 * rng.normal(size=(len(rows), dimensions)), segments


def corpus(folder, count, lexicon=LEXICON, dimensions=8, change=lambda frames: frames):
    """A training set, and the true segments by id."""
    rng, utterances, truth = np.random.default_rng(count), [], {}
    for index in range(count):
        words = rng.choice(list(lexicon), rng.integers(2, 6)).tolist()
        frames, truth[f"s{index}"] = speak(rng, words, lexicon, dimensions)
        utterances.append(save(folder, f"s{index}", words, change(frames)))
    return TrainingSet(utterances, lexicon), truth


def agreement(found, true):
    """The share of frames with the right phone, pauses being one."""
    labels = (
        np.repeat(
            [each.label.replace("sp", "sil") for each in segments],
            [each.end - each.start for each in segments],
        )
        for segments in (found, true)
    )
    return np.equal(*labels).mean()


def align(model, lexicon, words, frames, scores=None):
    return Aligner.prepare(model, lexicon).align_frames(words, frames, scores)
