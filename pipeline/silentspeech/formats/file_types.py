"""Identifying HTK, Praat and ELAN files by their content, and summarising each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from silentspeech.errors import InputError
from silentspeech.files import accessing, read_packed_text
from silentspeech.formats.arpa import DATA_MARK, parse_arpa
from silentspeech.formats.dictionary import parse_entries, to_lexicon
from silentspeech.formats.labels import LABEL_SUFFIXES, Label, is_mlf, parse_labels, parse_mlf
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.parameters import read_header, read_parameters
from silentspeech.formats.slf import parse_slf

_HEAD = 1 << 16
_PARAMETER_SUFFIXES = (".htk", ".mfc", ".mfcc", ".fbk", ".plp", ".fea")
_GZIP = b"\x1f\x8b"
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
_MMF = re.compile(rb"""(?:\xef\xbb\xbf)?\s*(?:~o\s*[<:]|~[a-z]\s*["']|<BEGINHMM>)""", re.I)
_SLF = re.compile(r"^[ \t]*(?:N|NODES)=\d+\s+(?:L|LINKS)=\d", re.M)
_TIMED = re.compile(r"\s*\d+[ \t]+\d+[ \t]+\S")
_QUESTION = re.compile(r"^[ \t]*+QS[ \t]++\S++[ \t]*+\{", re.M)
_SETTING = re.compile(r"\s*+(?:\w++\s*+:\s*+)?[A-Z][A-Z0-9]++\s*+=\s*+\S")
_TEXTGRID = re.compile(r'\s*(?:File type = )?"ooTextFile[^"]*"\s+(?:Object class = )?"TextGrid"')
_OTHER_TEXTGRIDS = (b"ooBinaryFile\x08TextGrid", b'"Praat chronological TextGrid')
_MODEL_LIST = re.compile(r"^[^\s-]++-[^\s+]++\+\S++( \S++)?$", re.M)


def is_mmf(path: Path) -> bool:
    """Whether a file starts as model definitions do."""
    return bool(_MMF.match(_head(path)))


def is_text(path: Path) -> bool:
    """Whether a file starts as text does, and so is no video."""
    head = _head(path)
    return head.startswith(_UTF16) or not (re.search(rb"[\0-\x08]", head) or head.startswith(b"YUV4MPEG"))


def defines_models(path: Path) -> bool:
    """Whether an MMF holds HMMs, not only the options and variance floor that HTK's tutorial keeps apart."""
    return len(head := _head(path)) == _HEAD or b"~h" in head or b"<BEGINHMM>" in head.upper()


def companion_macros(path: Path) -> list[Path]:
    """The `macros` beside a `hmmdefs`, as HTK's tutorial divides a model; none if there is no such file."""
    macros = path.with_name("macros")
    return [macros] if path != macros and path.stem == "hmmdefs" and macros.is_file() else []


def describe_file(path: Path) -> dict[str, Any] | None:
    """Facts about any of the files that docs/htk.md lists; else None.

    The key `type` says which it is. A file that is plainly one of these, but damaged, is an error.
    """
    if is_mmf(path):
        return _models(path)
    try:
        header = read_header(path)
    except InputError:
        if path.suffix.lower() in _PARAMETER_SUFFIXES:
            raise
    else:
        read_parameters(path)
        order = "big-endian" if header.byte_order == ">" else "little-endian"
        facts = {"frames": header.frames, "shape": [header.dimensions], "rate": header.rate}
        return {"type": "HTK parameter file", **facts, "kind": header.kind, "byte_order": order}
    if (head := _head(path)).startswith(_OTHER_TEXTGRIDS):
        return {"type": "Praat TextGrid", "form": "binary" if head[0] == ord("o") else "chronological"}
    if b"\0" in head and not head.startswith((*_UTF16, _GZIP)):
        return None
    try:
        text = read_packed_text(path)
    except InputError:
        return None
    return _text(text, path)


def _head(path: Path) -> bytes:
    with accessing(path), path.open("rb") as file:
        return file.read(_HEAD)


def _models(path: Path) -> dict[str, Any]:
    if not defines_models(path):
        return {"type": "HTK macros", "macros": len(re.findall(rb"""~[a-z]\s*["']""", _head(path)))}
    models = read_mmf(*companion_macros(path), path)
    used = np.unique(models.states[models.states >= 0])
    sizes = np.diff(models.mixtures.offsets)[used]
    return {
        "type": "HTK models",
        "models": len(models.names),
        "states": len(used),
        "gaussians": int(sizes.sum()),
        "most_gaussians": int(sizes.max()),
        "dimensions": models.mixtures.dimensions,
        "kind": models.kind,
    }


def _text(text: str, path: Path) -> dict[str, Any] | None:
    place = str(path)
    if (textgrid := _TEXTGRID.match(text)) or "<ANNOTATION_DOCUMENT" in text[:1000]:
        from silentspeech.formats.alignments import describe_eaf, describe_textgrid

        return (describe_textgrid if textgrid else describe_eaf)(text, place)
    if is_mlf(text):
        return _labels("HTK master label file", parse_mlf(text, place))
    if DATA_MARK.search(text):
        model = parse_arpa(text, place)
        counts = [len(ngrams.ids) for ngrams in model.orders]
        return {"type": "ARPA language model", "order": len(counts), "ngrams": counts}
    if _SLF.search(text[:_HEAD]):
        network = parse_slf(text, place)
        sizes = {"nodes": len(network.nodes), "links": len(network.links), "words": len(network.words)}
        return {"type": "HTK word network", **sizes}
    if _TIMED.match(text) or path.suffix.lower() in LABEL_SUFFIXES:
        return _labels("HTK label file", {path.stem: parse_labels(text, place)})
    if questions := len(_QUESTION.findall(text)):
        return {"type": "HTK tree script, or trees", "questions": questions}
    lines = [line for line in text.split("\n") if line.strip()]
    settings = [line for line in lines if line.lstrip()[0] != "#"]
    if settings and all(map(_SETTING.match, settings)):
        return {"type": "HTK configuration", "parameters": len(settings)}
    names = [line.split() for line in lines]
    widest = max(map(len, names), default=0)
    if (widest == 1 and ["sil"] in names) or (widest <= 2 and _MODEL_LIST.search(text[:_HEAD])):
        return {"type": "HTK model list", "logical": len(names), "physical": len({n[-1] for n in names})}
    return _dictionary(text, place)


def _labels(kind: str, transcriptions: Mapping[str, Sequence[Label]]) -> dict[str, Any]:
    labels = [label for labels in transcriptions.values() for label in labels]
    timed = any(label.start is not None for label in labels)
    return {"type": kind, "utterances": len(transcriptions), "labels": len(labels), "timed": timed}


def _dictionary(text: str, place: str) -> dict[str, Any] | None:
    """Prose also reads as words and phones, but its "phones" are long, and many."""
    try:
        entries = parse_entries(text, place)
    except InputError:
        return None
    lexicon = to_lexicon(entries)
    phones = [phone for variants in lexicon.values() for variant in variants for phone in variant]
    long = sum(len(phone) > 3 and (phone,) not in lexicon.get(phone, ()) for phone in phones)
    if (
        not phones
        or len(set(phones)) > 500
        or long > 0.2 * len(phones)
        or phones.count("=") > len(entries) / 2
    ):
        return None
    return {
        "type": "pronouncing dictionary",
        "words": len({entry.word for entry in entries}),
        "pronunciations": len({(entry.word, entry.phones) for entry in entries}),
        "phones": len(set(phones)),
    }
