"""A tiny corpus of ready-made features that trains in a moment."""

import zlib

import numpy as np

from silentspeech.formats.parameters import write_parameters

LEXICON = {
    "bas": "b a",
    "lit": "l i",
    "mou": "m u",
    "ami": "a m i",
    "boule": "b u l",
    "mal": "m a l",
    "bile": "b i l",
    "loup": "l u",
}
DIMENSIONS = 6


def frames_of(text, random, lexicon=LEXICON, noise=0.5):
    """Each phone holds a target of its own for a few frames."""
    phones = ["sil", *(phone for word in text.split() for phone in lexicon[word].split()), "sil"]
    targets = [np.random.default_rng(zlib.crc32(phone.encode())).normal(size=DIMENSIONS) for phone in phones]
    path = np.repeat(targets, random.integers(5, 9, len(phones)), axis=0)
    return path + noise * random.normal(size=path.shape)


def write_corpus(folder, speakers=("ann",), splits=(40, 6, 8), seed=0, lexicon=LEXICON, noise=0.5):
    """Write recordings.tsv, lexicon.txt and the features. Every speaker says the same distinct sentences."""
    random, texts = np.random.default_rng(seed), {}
    while len(texts) < sum(splits):
        texts[" ".join(random.choice(list(lexicon), random.integers(3, 6)))] = None
    parts = np.repeat(["train", "dev", "test"], splits)
    lines = ["id\tspeaker\tsplit\ttext\tfeatures"]
    for place, speaker in enumerate(speakers):
        for number, (text, split) in enumerate(zip(texts, parts, strict=True)):
            name = f"s{place}_{number:03}"
            write_parameters(folder / "features" / f"{name}.htk", frames_of(text, random, lexicon, noise), 60)
            lines.append(f"{name}\t{speaker}\t{split}\t{text}\tfeatures/{name}.htk")
    (folder / "recordings.tsv").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "lexicon.txt").write_text("".join(f"{w} {p}\n" for w, p in lexicon.items()), "utf-8")
    return folder / "recordings.tsv"


def edit(path, old, new):
    """Replace text that must be there."""
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def tree(folder):
    """The content of every result in an output folder, by name."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".ssi" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
