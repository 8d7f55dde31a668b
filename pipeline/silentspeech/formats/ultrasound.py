"""The parameter file that Articulate Assistant Advanced writes beside raw ultrasound."""

from dataclasses import dataclass
from pathlib import Path

from silentspeech.errors import InputError
from silentspeech.files import read_text
from silentspeech.formats.table import parse_number

MAX_PARAMETER_BYTES = 1 << 20

_BOUNDS = {
    "NumVectors": (1, 8192),
    "PixPerVector": (1, 8192),
    "FramesPerSec": (1, 10_000),
    "TimeInSecsOfFirstFrame": (-86_400, 86_400),
    "ZeroOffset": (0, 100_000),
    "Angle": (0, 1),
    "BitsPerPixel": (8, 8),
}
_DEFAULTS = {"ZeroOffset": 0.0, "Angle": 0.0, "BitsPerPixel": 8.0}


@dataclass(frozen=True)
class UltrasoundParameters:
    """Sample j of scan line k lies at radius `zero_offset + j` and angle `(k - centre) * angle`."""

    scan_lines: int
    samples: int
    """The samples along a scan line."""
    rate: float
    """Frames a second."""
    start: float
    """Seconds from the start of the sound to the first frame."""
    zero_offset: float
    """The radius of the first sample, in samples."""
    angle: float
    """Radians between scan lines; 0 if it is not given."""


def parameter_file(ult: Path) -> Path:
    """The `NAME.param` or `NAMEUS.txt` beside `NAME.ult`."""
    for ending in (".param", "US.txt", ".PARAM", "US.TXT", "us.txt"):
        if (path := ult.with_name(ult.stem + ending)).exists():
            return path
    raise InputError(
        f"{ult} has no parameter file, so its frame size is unknown. "
        f"Put {ult.stem}.param or {ult.stem}US.txt beside it."
    )


def read_ultrasound_parameters(path: Path) -> UltrasoundParameters:
    """Read `key=value` lines, in any letter case and with decimal points or commas."""
    spelling = {key.lower(): key for key in _BOUNDS}
    values: dict[str, float] = {}
    for number, line in enumerate(read_text(path, MAX_PARAMETER_BYTES).split("\n"), 1):
        name, _, cell = (part.strip() for part in line.partition("="))
        if key := spelling.get(name.lower()):
            value, (low, high) = parse_number(cell), _BOUNDS[key]
            whole = key in ("NumVectors", "PixPerVector")
            if value is None or not low <= value <= high or (whole and not value.is_integer()):
                allowed = low if low == high else f"a {'whole ' * whole}number from {low} to {high}"
                raise InputError(
                    f"{path}, line {number}: {key} is '{cell[:40]}', but must be {allowed}. Export it again."
                )
            if values.setdefault(key, value) != value:
                raise InputError(f"{path}, line {number}: {key} is given twice. Keep one.")
    values = _DEFAULTS | values
    if missing := [key for key in _BOUNDS if key not in values]:
        raise InputError(f"{path} lacks {', '.join(missing)}. Export it again, or add each as KEY=VALUE.")
    return UltrasoundParameters(
        scan_lines=int(values["NumVectors"]),
        samples=int(values["PixPerVector"]),
        rate=values["FramesPerSec"],
        start=values["TimeInSecsOfFirstFrame"],
        zero_offset=values["ZeroOffset"],
        angle=values["Angle"],
    )
