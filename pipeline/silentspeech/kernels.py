"""The one way in which a numba kernel is declared."""

import functools
import hashlib
import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_NEWEST_TESTED = (0, 68)
"""The last release of numba that `_load_quickly` was tested with. Later ones load in their own way."""
_COMPILING = "Compiling numerical kernels; this happens once."
_NOT_CACHED = (
    "Numerical kernels cannot be saved, so every run compiles them. "
    "Set NUMBA_CACHE_DIR to a folder that you can write."
)
_notices: dict[object, str] = {}
"""For each kernel, what the user is told when it has to be compiled."""


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile on first use, cache the result on disk if possible, and run without the interpreter lock.

    A kernel that allocates nothing takes `_nrt=False`: counting references makes decoding 15% slower.
    """

    def declare(function: Function) -> Function:
        # numba checks only the kernel's own file, though callees and constants from others are compiled in.
        # It names the cache after the function, so the name follows those files.
        function.__qualname__ += f"_{_source_digest(function.__module__)[:12]}"
        jit = functools.partial(numba.njit, function, nogil=True, error_model="numpy", **options)
        try:
            compiled, notice = jit(cache=True), _COMPILING
        except RuntimeError:  # no folder can be written
            compiled, notice = jit(), _NOT_CACHED
        _notices[compiled] = notice
        compiled.compile = functools.partial(_compile, compiled.compile)
        if notice == _COMPILING and numba.version_info.short <= _NEWEST_TESTED:
            compiled._cache.load_overload = functools.partial(_load_quickly, compiled._cache)
        return cast(Function, compiled)

    return declare


def _compile(compile_and_save: Callable[[Any], Any], signature: Any) -> Any:
    """Compile a kernel, so that a full disk only costs time."""
    try:
        return compile_and_save(signature)
    except OSError:
        _tell_once(_NOT_CACHED)
        return compile_and_save(signature)  # finds the code in memory


def _load_quickly(cache: Any, signature: Any, context: Any) -> Any:
    """A kernel from numba's private cache, without the compiler and scipy that numba would import first.

    Those make `ssi decode` of one sentence 17% slower, and finished code needs only the allocator.
    """
    from numba.core.runtime import rtsys

    rtsys.initialize(context)
    with suppress(OSError):
        return cache._load_overload(signature, context)


@functools.cache
def _source_digest(name: str) -> str:
    """A hash of a module's source, and of all that it imports from its package outside functions."""
    module, package = sys.modules[name], name.partition(".")[0]
    source = Path(module.__file__).read_bytes() if module.__file__ else b""
    imported = set(re.findall(r"^(?:from|import) ([\w.]+)", source.decode(), re.MULTILINE))
    if not hasattr(module, "__path__"):  # a package's attributes depend on what else has been imported
        imported |= {value.__name__ for value in vars(module).values() if isinstance(value, ModuleType)}
    own = sorted(other for other in imported & set(sys.modules) if other.partition(".")[0] == package)
    return hashlib.sha256(source + "".join(map(_source_digest, own)).encode()).hexdigest()


@functools.cache
def _tell_once(notice: str) -> None:
    # Not a warning: those go into the report, and this says nothing about the results.
    logging.getLogger(__name__).info(notice)


class _CompileListener(event.Listener):  # type: ignore[misc]
    """Tells the user why there is a wait."""

    def on_start(self, started: Any) -> None:
        if notice := _notices.get(started.data["dispatcher"]):
            _tell_once(notice)

    def on_end(self, _: object) -> None:
        """The next step's progress shows that the wait is over."""


event.register("numba:compile", _CompileListener())
