"""Choosing prompts from 163,000 French sentences, and the generated pronunciations against Lexique's."""

import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import jiwer
import numpy as np
from common import SHARED, SSI, Row, need, timed

from silentspeech.language.lexicon import pronounce, read_lexicon
from silentspeech.language.selection import Candidates, least_time, most_triphones

COUNT = 3000
PAPER_CANDIDATES = 11_669
MID_VOWELS = {"ee": "e", "oo": "o", "oe": "eu"}


def measure(work: Path) -> Iterator[Row]:
    need()
    out = Path(tempfile.mkdtemp(dir=work))
    cost = timed(*SSI, "prompts", SHARED / "data/text/fr.txt", out, "--language", "fr")
    yield Row("`ssi prompts` on fr.txt", f"{cost.cpu:.1f} s")

    lexicon = read_lexicon(out / "lexicon.txt")
    sentences = [line.split() for line in (out / "lm.txt").read_text("utf-8").splitlines()]
    for name, pick in (("paper", most_triphones), ("standard", least_time)):
        start = time.process_time()
        pick(Candidates.of(sentences, lexicon), COUNT)
        seconds = time.process_time() - start
        yield Row(f"selecting {COUNT:,} of {len(sentences):,}, `{name}`", f"{seconds:.2f} s")

    sample = np.random.default_rng(0).choice(len(sentences), PAPER_CANDIDATES, replace=False)
    candidates = Candidates.of([sentences[index] for index in sample], lexicon)
    paper, standard = (candidates.curve(pick(candidates, COUNT)) for pick in (most_triphones, least_time))
    for name, curve in (("paper", paper), ("standard", standard)):
        yield Row(
            f"triphones in {COUNT:,} of {PAPER_CANDIDATES:,} sentences, `{name}`",
            f"{curve.coverage[-1]:.1%} of {len(candidates.sentences_with):,}",
            "the paper: 96.8% of 15,119",
        )
    shared = min(paper.coverage[-1], standard.coverage[-1])
    ours, theirs = standard.minutes_for(shared), paper.minutes_for(shared)
    yield Row(
        f"estimated recording time to {shared:.1%} of them, `standard`",
        f"{ours:.0f} min",
        f"`paper`: {theirs:.0f} min",
        f"{ours / theirs:.2f}",
    )
    yield _pronunciations()


def _pronunciations() -> Row:
    """The rules of language/french.py were written from the words with an even checksum."""
    lexique = read_lexicon(SHARED / "bench/paper-scale/lexicon.txt")
    words = [word for word in lexique if zlib.crc32(word.encode()) % 2]
    reference, generated = (
        [" ".join(MID_VOWELS.get(phone, phone) for phone in lexicon[word][0]) for word in words]
        for lexicon in (lexique, pronounce(words, "fr", lexique))
    )
    rate = jiwer.wer(reference, generated)
    return Row(f"phone errors against Lexique, {len(words):,} words", f"{rate:.2%}")
