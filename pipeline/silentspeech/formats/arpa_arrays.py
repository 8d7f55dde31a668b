"""An ARPA file with its n-grams beside it as arrays, which load ten times as fast as the text."""

import json
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from silentspeech.files import MAX_TEXT_BYTES, read_bytes
from silentspeech.formats.arpa import NEVER, NgramModel, Ngrams, format_arpa, read_arpa

SUFFIX = ".arpa.npz"
_FORMAT = 1


def save_arpa(model: NgramModel, path: Path) -> None:
    """Write the ARPA file `path`, and the arrays that its text reads back to."""
    path.write_bytes(content := format_arpa(model).encode())
    head = json.dumps([_FORMAT, zlib.crc32(content), model.words]).encode()
    arrays = [np.frombuffer(head, np.uint8)]
    for one in filter(lambda one: len(one.ids), model.orders):
        backoffs = one.backoffs * (one is not model.orders[-1])
        arrays += (
            one.ids.astype(np.int32),
            np.maximum([one.log_probabilities, backoffs], NEVER).astype(np.float32),
        )
    np.savez(path.with_suffix(SUFFIX), *arrays)


def load_arpa(path: Path) -> NgramModel:
    """What `read_arpa` gives. Arrays that are absent, damaged or older than the text are passed over."""
    with (
        suppress(OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile),
        np.load(path.with_suffix(SUFFIX)) as stored,
    ):
        head, *arrays = stored.values()
        version, checksum, words = json.loads(head.tobytes())
        orders = tuple(Ngrams(ids, *logs) for ids, logs in zip(arrays[::2], arrays[1::2], strict=True))
        fits = all(
            one.ids.shape == (len(one.backoffs), order) and 0 <= one.ids.min() <= one.ids.max() < len(words)
            for order, one in enumerate(orders, 1)
        )
        if orders and fits and (version, checksum) == (_FORMAT, zlib.crc32(read_bytes(path, MAX_TEXT_BYTES))):
            return NgramModel(tuple(words), orders)
    return read_arpa(path)
