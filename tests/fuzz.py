"""A seeded mutation fuzzer for the parsers: only `InputError` may come out, and quickly.

python tests/fuzz.py [--seconds 180] [--seed 0] [PARSER ...]
"""

import argparse
import itertools
import random
import re
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

from silentspeech.errors import InputError
from silentspeech.files import read_text
from silentspeech.formats.arpa import read_arpa
from silentspeech.formats.dictionary import read_dictionary
from silentspeech.formats.file_types import describe_file
from silentspeech.formats.labels import read_labels
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.models import encode_mmf, read_model_list
from silentspeech.formats.parameters import encode_parameters, read_parameters
from silentspeech.formats.slf import parse_slf
from silentspeech.formats.transcripts import read_transcripts
from silentspeech.formats.ultrasound import read_ultrasound_parameters

STORED = Path(__file__).parent / "htk" / "stored"
SLOW = 1.0
"""CPU seconds for one file, which is at most some hundred kilobytes."""

MMF = b"""~o <HmmSetId> x <StreamInfo> 1 2 <VecSize> 2 <NullD> <USER_D> <DiagC>
~v "varFloor1" <Variance> 2 0.1 0.1
~u "u" <Mean> 2 1 2
~m "m" ~u "u" <Variance> 2 1 1 <GConst> 3.6
~s "s" <NumMixes> 3 <SWeights> 1 1.0 <Stream> 1 <Mixture> 1 0.5 ~m "m"
<Mixture> 3 0.5 <Mean> 2 0 1e-3 <Variance> 2 1 2
~t "t" <TransP> 3 0 1 0 0 0.5 0.5 0 0 0
~h "a" <BeginHMM> <NumStates> 3 <State> 2 ~s "s" ~t "t" <EndHMM>
~h b <BeginHMM> <NumStates> 4 <State> 3 ~s "s" <State> 2 ~u "u" ~v "varFloor1"
<TransP> 4 0 1 0 0 0 0.5 0.5 0 0 0 0.5 0.5 0 0 0 0 <EndHMM>
"""
MLF = b"""#!MLF!#
"*/a b.lab"
0 100 sil -1.5 \\'tis 2.0
100 200 "3"
///
x
.
'*/\\303\\251.rec'
one two
.
"""
SLF = b"""VERSION=1.0
# a comment
base=10 lmscale=9
NODES=3 LINKS=2
I=0 W=!NULL
I=1 t=0.1 W="a b"
I=2 WORD=\\'tis
J=0 S=0 E=1 l=-1.5
J=1 START=1 END=2 W=x
"""
_PIECES = [
    *(b"0", b"1", b"-1", b"32767", b"99999999999", b"9" * 5000, b"1e999", b"nan", b"-inf", b"1,5", b"1e-60"),
    *(
        b"\0",
        b"\xff\xfe",
        b"\xef\xbb\xbf",
        b"\x7f\xff\xff\xff",
        b"\xc3",
        b"\r",
        b"\n",
        b"\t",
        b" ",
        b"\x0c",
        b"\x1c",
    ),
    *(
        b'"',
        b"'",
        b"\\",
        b"\\777",
        b"\\000",
        b"[",
        b"]",
        b"[]",
        b"(2)",
        b",",
        b";",
        b".",
        b"#",
        b"=",
        b"~",
        b":",
    ),
    *(text.encode() for text in ("é", "²", "٣", "\xa0", "\u2028", "\x85", "İ")),
]


def read_slf(path):
    return parse_slf(read_text(path), str(path))


def parsers(folder):
    """By name: the reader, and sound files for it."""
    (folder / "seed").write_bytes(MMF)
    small = encode_mmf(read_mmf(folder / "seed"), binary=True)
    table = {
        "parameters": (
            read_parameters,
            [encode_parameters(np.ones((3, 2)), 60), (STORED / "compressed.htk").read_bytes()],
        ),
        "mmf": (read_mmf, [MMF, MMF, small, small, (STORED / "herest.mmf").read_bytes()]),
        "list": (read_model_list, [b'sil\na-b+c a-b+d\n"x y" \\303\\251\n']),
        "mlf": (read_labels, [MLF, b"0 100 a\n100 250 b -3 w\n"]),
        "transcripts": (
            read_transcripts,
            [MLF, b"id\ttext\na\tx y\nb\t\n", b'Title\nid;text;more\na;"x; y";1\n'],
        ),
        "dictionary": (
            read_dictionary,
            [
                b";;; a comment\nA(2)  AH0 B # note\n'tis t i z\n\\303\\251 e\n",
                b'"a" [A] 1.0 a sp\nSENT-END [] 1.0 sil\nb [B] 0.5 2 9\n',
                b'word;phones\n"a,b";a b\nc;k\n',
            ],
        ),
        "slf": (read_slf, [SLF]),
        "arpa": (
            read_arpa,
            [
                b"text\n\\data\\\nngram 1=3\nngram 2=2\nngram 3=1\n\n"
                b"\\1-grams:\n-99 <s> -1\n-1 </s>\n-1 a -0.5\n\n"
                b"\\2-grams:\n-0.2 <s> a -1\n-0.3 a </s>\n\n\\3-grams:\n-0.1 <s> a </s>\n\\end\\\n"
            ],
        ),
        "ultrasound": (
            read_ultrasound_parameters,
            [
                b"NumVectors=63\r\nPixPerVector=412\nZeroOffset=51\nAngle=0,038\n"
                b"FramesPerSec=121.6\nTimeInSecsOfFirstFrame=0.5\n"
            ],
        ),
    }
    return table | {"any": (describe_file, [seed for _, seeds in table.values() for seed in seeds])}


def mutate(content, chance):
    """One to four changes: to a byte, a field or a stretch."""
    for _ in range(chance.choice((1, 1, 2, 4))):
        start = chance.randrange(len(content) + 1)
        if chance.random() < 0.2:
            start = min(start, chance.randrange(12))
        end = start + chance.choice((0, 1, 1, 2, 4, 16, 64))
        if chance.random() < 0.4 and (field := re.compile(rb"[^\s=]+").search(content, start)):
            start, end = field.span()
        other = chance.randrange(len(content) + 1)
        piece = chance.choice(
            [
                b"",
                chance.randbytes(end - start),
                chance.choice(_PIECES),
                chance.choice(_PIECES),
                chance.choice(_PIECES)[:4] * chance.choice((2, 3000)),
                content[other : other + chance.randrange(40)],
                content[start:end][:200] * chance.choice((2, 2, 1000)),
            ]
        )
        content = content[:start] + piece + (content[end:] if chance.random() < 0.95 else b"")
    return content[:300_000]


def fuzz(name, folder, seed=0, cases=None, seconds=float("inf")):
    """How many files were read and how many refused. Anything else raises, and leaves `folder/case`."""
    read, seeds = parsers(folder)[name]
    chance, path, outcomes = random.Random(f"{name} {seed}"), folder / "case", [0, 0]
    deadline = time.process_time() + seconds
    for _ in itertools.islice(itertools.count(), cases):
        path.write_bytes(mutate(chance.choice(seeds), chance))
        if (start := time.process_time()) > deadline:
            break
        with warnings.catch_warnings(action="error"):
            try:
                read(path)
                outcomes[0] += 1
            except InputError:
                outcomes[1] += 1
        assert time.process_time() - start < SLOW, "too slow"
    return outcomes


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("names", nargs="*", metavar="PARSER")
    options.add_argument("--seconds", type=float, default=180, help="CPU time for each parser")
    options.add_argument("--seed", type=int, default=0)
    given, status = options.parse_args(), 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in given.names or parsers(folder):
            try:
                print(
                    "{}: {} read, {} refused".format(
                        name, *fuzz(name, folder, given.seed, None, given.seconds)
                    )
                )
            except Exception:
                print(f"{name} fails on {(folder / 'case').read_bytes()[:2000]}\n{traceback.format_exc()}")
                status = 1
    return status


if __name__ == "__main__":
    raise SystemExit(main())
