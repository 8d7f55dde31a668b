"""A small corpus of feature frames whose words, phones and ids are those that HTK's parsers stumble on."""

import numpy as np

from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.utterance import Segment, Utterance

RATE, DIMENSIONS = 60, 6
LEXICON = {
    "'tis": [("t-s", "E")],
    "l'": [("2",)],
    "aujourd'hui": [("e", "9", "@")],
    '"oui"': [("ɑ̃", "e")],
    "3e": [("a~", "t-s", "9")],
    "a\\b": [("E", "2", "a~")],
    "œuf": [("9", "ɑ̃")],
    "sil": [("@", "E", "e")],
    "sp": [("t-s", "@", "2")],
    ".": [("e", "a~")],
    "!NULL": [("ɑ̃", "E", "@")],
}
PHONES = sorted({phone for spellings in LEXICON.values() for phones in spellings for phone in phones})


def speak(folder, count, seed=0, lexicon=LEXICON, noise=1.0):
    """Utterances of two to four words, and the true frames of their phones by id.

    `RandomState` gives the same numbers in every release of numpy, as the stored outputs of HTK need.
    """
    phones = ["sil", *sorted({p for spellings in lexicon.values() for own in spellings for p in own})]
    targets = {
        phone: 2 * np.random.RandomState([*phone.encode()]).normal(size=(3, DIMENSIONS)) for phone in phones
    }
    random, vocabulary = np.random.RandomState(seed), list(lexicon)
    utterances, labels = [], {}
    for number in range(count):
        words = tuple(
            vocabulary[index] for index in random.randint(len(vocabulary), size=random.randint(2, 5))
        )
        said = ["sil"]
        for word in words:
            said += [*lexicon[word][random.randint(len(lexicon[word]))], *["sp"] * (random.rand() < 0.2)]
        rows, segments = [], []
        for before, phone in zip(["sil", *said], [*said, "sil"], strict=True):
            start = len(rows)
            means = targets["sil"][1:2] if phone == "sp" else targets[phone].copy()
            if phone not in ("sil", "sp") and before != "sp":
                means[0] += 0.4 * targets[before][2]
            rows += [mean for mean in means for _ in range(random.randint(1, 4))]
            segments.append(Segment(phone, start, len(rows)))
        name = f"é '$x\" {seed}-{number}"
        path = folder / f"take ${seed} 'é' {number}.htk"
        write_parameters(path, rows + noise * random.normal(size=(len(rows), DIMENSIONS)), RATE)
        utterances.append(Utterance(name, words, path, len(rows)))
        labels[name] = segments
    return utterances, labels
