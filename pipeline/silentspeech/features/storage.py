"""A front end on disk: `frontend.json` describes it, and `frontend.npz` holds its arrays."""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from silentspeech.corpus.frames import require_inside
from silentspeech.errors import InputError
from silentspeech.features.dct import SIDE
from silentspeech.features.eigen import EigenImages
from silentspeech.features.projection import Projection
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import ReadyMade, Tracks, View
from silentspeech.files import read_bytes, write_bytes, write_text
from silentspeech.plugins import find

VERSION = 2
_BEFORE_VERSION_2 = {"find_mouth": False, "even_light": False}
"""Settings that version 1 lacks, as it behaved."""
_DESCRIPTION, _ARRAYS = "frontend.json", "frontend.npz"
_MAX_DESCRIPTION_BYTES, _MAX_ARRAY_BYTES = 1 << 22, 1 << 29
_EIGEN = ("mean", "components", "explained")


@dataclass(frozen=True, eq=False)
class StoredFrontend:
    """What a front end consists of. It was fitted on streams, or on a `features` column."""

    settings: FeatureSettings
    sources: Mapping[str, View | Tracks] = field(default_factory=dict)
    """By stream."""
    ready: ReadyMade | None = None
    """The files of a `features` column."""
    projection: Projection | None = None
    htk_kind: str | None = None
    """For a lab's HTK model, the parameter kind to which those files are converted."""


Loaded = TypeVar("Loaded")


def save_frontend(frontend: StoredFrontend, folder: Path) -> None:
    """See `Frontend.save`."""
    arrays: dict[str, Any] = {}
    streams: dict[str, object] = {}
    for name, source in frontend.sources.items():
        if isinstance(source, Tracks):
            streams[name] = {"points": source.names}
            continue
        streams[name] = {"region": source.region, "face": source.face}
        arrays |= {f"{name}_reference": source.reference, f"{name}_motion": source.motion}
        if source.eigen:
            arrays |= {f"{name}_{part}": getattr(source.eigen, part) for part in _EIGEN}
    splicing = None
    if projection := frontend.projection:
        arrays |= {"matrix": projection.matrix, "offset": projection.offset}
        splicing = {key: getattr(projection, key) for key in ("context", "step", "derivatives", "smoothed")}
    description = {
        "version": VERSION,
        "settings": frontend.settings.model_dump(mode="json", include=set(FeatureSettings.model_fields)),
        "streams": streams,
        "features": asdict(frontend.ready) if frontend.ready else None,
        "projection": splicing,
    }
    if frontend.htk_kind:
        description["htk_kind"] = frontend.htk_kind
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    write_bytes(folder / _ARRAYS, archive.getvalue())
    write_text(folder / _DESCRIPTION, json.dumps(description, indent=1) + "\n")


def load_frontend(folder: Path, build: Callable[[StoredFrontend], Loaded]) -> Loaded:
    """What `build` makes of the stored parts. It may fail where they do not fit together."""
    try:
        description = json.loads(read_bytes(folder / _DESCRIPTION, _MAX_DESCRIPTION_BYTES))
        if description["version"] not in range(1, VERSION + 1):
            raise InputError(
                f"{folder / _DESCRIPTION} has version {description['version']}, and this program reads "
                f"versions 1 to {VERSION}. Train the model again, or use the program that wrote it."
            )
        return build(_parts(description, _read_arrays(folder / _ARRAYS), folder))
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder}: {_DESCRIPTION} or {_ARRAYS} is damaged ({type(error).__name__}: "
            f"{str(error)[:120]}). Copy or train the model again."
        ) from error


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    arrays = {}
    with zipfile.ZipFile(io.BytesIO(read_bytes(path, _MAX_ARRAY_BYTES))) as archive:
        for entry in archive.infolist():
            if entry.compress_type != zipfile.ZIP_STORED:
                raise ValueError(f"{entry.filename} is compressed")
            # Not `np.load`, which allocates whatever a header promises before it reads.
            content = io.BytesIO(archive.read(entry))
            np.lib.format.read_magic(content)
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(content)
            array = np.frombuffer(content.read(), dtype).reshape(shape, order="F" if fortran else "C")
            if not np.isfinite(array).all():
                raise ValueError(f"{entry.filename} is not finite")
            arrays[entry.filename.removesuffix(".npy")] = array
    return arrays


def _parts(description: dict[str, Any], arrays: dict[str, NDArray[Any]], folder: Path) -> StoredFrontend:
    earlier = _BEFORE_VERSION_2 if description["version"] < 2 else {}
    settings = FeatureSettings.model_validate(earlier | description["settings"])
    sources: dict[str, View | Tracks] = {}
    for name, stream in description["streams"].items():
        chosen, eigen = settings.stream(name), None
        if "points" in stream:
            sources[name] = Tracks(tuple(stream["points"]))
            continue
        if chosen.basis == "eigen" and not chosen.extractor:
            eigen = EigenImages(*(arrays[f"{name}_{part}"] for part in _EIGEN))
            if eigen.components.shape != (chosen.count, SIDE, SIDE):
                raise ValueError("the eigenimages do not fit the settings")
        x, y, width, height = map(int, stream["region"])
        images = arrays[f"{name}_reference"], arrays[f"{name}_motion"]
        view = View(*images, (x, y, width, height), eigen, bool(stream.get("face")))
        require_inside(view.region, view.shape, str(folder / _DESCRIPTION))
        sources[name] = (
            replace(view, plugin=find("extractor", chosen.extractor)) if chosen.extractor else view
        )
    files, splicing = description["features"], description["projection"]
    ready = ReadyMade(str(files["kind"]), int(files["dimensions"]), float(files["rate"])) if files else None
    if ready and files.get("clock"):
        ready = replace(ready, clock=FeatureSettings(rate=files["clock"]).rate)
    if ready:
        ready = replace(
            ready, logarithms=tuple((int(at), float(add)) for at, add in files.get("logarithms", ()))
        )
        ready.statics_of(np.ones((1, ready.dimensions), np.float32))  # fails on a column that is not there
    projection = Projection(arrays["matrix"], arrays["offset"], **splicing) if splicing else None
    return StoredFrontend(
        settings, sources, ready, projection, description.get("htk_kind") if ready else None
    )
