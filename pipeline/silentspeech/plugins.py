"""Users' own feature extractors and encoders.

Settings and stored models hold only a plug-in's name. Its code runs only where the user has registered it in
Python, or has named its file with `--plugin`.
"""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from silentspeech.errors import InputError
from silentspeech.files import StrPath, read_bytes

if TYPE_CHECKING:
    from torch import nn

    from silentspeech.arrays import Floats, Pixels


class FeatureExtractor(Protocol):
    """Turns each image of an ROI into coefficients. It learns nothing, and keeps nothing between calls."""

    def __call__(self, crops: "Pixels", /) -> "Floats":
        """(frames, 64, 64) grey levels as (frames, coefficients). Any number of frames may come at once."""


class EncoderFactory(Protocol):
    """Makes the first layers of the network for one image stream."""

    def __call__(self, channels: int, height: int, width: int, /) -> "nn.Module":
        """A module from (pictures, channels, height, width) to (pictures, ...), to be trained."""


@dataclass(frozen=True)
class Plugin:
    """A registered function."""

    function: Callable[..., Any]
    source: bytes
    """Of its file, so that work is redone when it changes."""


Kind = Literal["extractor", "encoder"]
Extracts = TypeVar("Extracts", bound=FeatureExtractor)
Builds = TypeVar("Builds", bound=EncoderFactory)
_registered: dict[tuple[Kind, str], Plugin] = {}


def extractor(name: str) -> Callable[[Extracts], Extracts]:
    """A decorator that offers a `FeatureExtractor` to the setting `STREAM.extractor`."""
    return lambda function: _register("extractor", name, function)


def encoder(name: str) -> Callable[[Builds], Builds]:
    """A decorator that offers an `EncoderFactory` to the setting `network.encoder`."""
    return lambda function: _register("encoder", name, function)


def load_plugins(path: StrPath) -> None:
    """Run a Python file that registers plug-ins."""
    read_bytes(Path(path))  # names a file that is missing
    runpy.run_path(str(path))


def find(kind: Kind, name: str) -> Plugin:
    """The plug-in of this name, or an error that says how to supply it."""
    if (kind, name) not in _registered:
        raise InputError(
            f"The {kind} '{name}' is a plug-in that is not loaded. Name its file, if you trust it, as in "
            "'ssi --plugin FILE.py COMMAND ...'; in Python, import it first."
        )
    return _registered[kind, name]


Function = TypeVar("Function", bound=Callable[..., Any])


def _register(kind: Kind, name: str, function: Function) -> Function:
    code = getattr(function, "__code__", None)
    path = Path(code.co_filename if code else "")
    source = path.read_bytes() if path.is_file() else repr(code and (code.co_code, code.co_consts)).encode()
    _registered[kind, name] = Plugin(function, source)
    return function
