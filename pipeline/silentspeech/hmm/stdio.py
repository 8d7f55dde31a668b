"""Reading a file from inside a kernel, so that a whole batch runs without the interpreter."""

import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numpy.typing import NDArray

from silentspeech.kernels import kernel

_LIBRARY = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)


def _from_library(name: str, result: Any, arguments: int) -> Any:
    """A function of addresses and sizes. It is linked by name, since a cached kernel can hold no address."""
    add_symbol(f"silentspeech_{name}", ctypes.cast(_LIBRARY[name], ctypes.c_void_p).value)
    return types.ExternalFunction(f"silentspeech_{name}", result(*[types.intp] * arguments))


_open = _from_library("fopen", types.intp, 2)
_read = _from_library("fread", types.intp, 4)
_close = _from_library("fclose", types.intc, 1)
_MODE = np.frombuffer(b"rb\0", np.uint8)


@kernel(_nrt=False)
def read_file(path: NDArray[np.uint8], room: NDArray[Any]) -> int:
    """Fill `room` from the file whose name ends at the first zero of `path`. Gives the bytes read."""
    file = _open(path.ctypes.data, _MODE.ctypes.data)
    if not file:
        return 0
    size: int = _read(room.ctypes.data, 1, room.size * room.itemsize, file)
    _close(file)
    return size
