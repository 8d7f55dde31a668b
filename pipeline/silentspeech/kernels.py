"""The one way in which a numba kernel is declared."""

import hashlib
import inspect
import logging
import mmap
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger(__name__)


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile on first use, keep the result on disk if possible, and run without the interpreter lock."""

    def declare(function: Function) -> Function:
        chosen = {"nopython": True, "nogil": True, "error_model": "numpy", **options}
        dispatcher = _Kernel(function, locals={}, targetoptions=chosen)
        dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return declare


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """What `numba.njit` makes, with a cache that is quick to start."""

    def enable_caching(self) -> None:
        with suppress(RuntimeError):  # no folder can be written
            self._cache = _Cache(self.py_func)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Unlike numba's own, it notices changes in other files, and a failing disk only costs time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would load the whole compiler, and scipy with it. Finished code needs only the allocator.
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self._save_overload(signature, compiled)
        except OSError:
            _notices.not_kept()

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Installing another release leaves the kept code in place, with the old callees compiled into it.
        parts = _ingredients(self._py_func, self._py_func.__module__.partition(".")[0], set())
        return *super()._index_key(signature, codegen), hashlib.sha256(b"\0".join(parts)).hexdigest()


def _ingredients(value: Any, package: str, seen: set[FunctionType]) -> Iterator[bytes]:
    """The constants and the code of `package` that end up in a kernel which uses `value`."""
    if isinstance(value, CodeType):
        yield value.co_code + repr(value.co_names).encode()
        yield from _ingredients(value.co_consts, package, seen)
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _ingredients(item, package, seen)
    elif isinstance(value, int | float | str | np.generic):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, type):
        yield repr(getattr(value, "_fields", value)).encode()
    elif callable(value):
        function = inspect.unwrap(value)
        if (
            isinstance(function, FunctionType)
            and _within(function.__module__, package)
            and function not in seen
        ):
            seen.add(function)
            yield repr(getattr(value, "targetoptions", None)).encode()
            yield from _ingredients([function.__code__, *_used(function, package)], package, seen)


def _used(function: FunctionType, package: str) -> Iterator[Any]:
    """The values that a function takes from outside its body."""
    yield function.__defaults__
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    names = list(_names(function.__code__))
    for value in map(function.__globals__.get, names):
        if isinstance(value, ModuleType) and _within(value.__name__, package):
            yield from map(vars(value).get, names)
        else:
            yield value


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _within(module: str, package: str) -> bool:
    return module.partition(".")[0] == package


class _Notices(event.Listener):  # type: ignore[misc]
    """Says once in a process why there is a wait."""

    def __init__(self) -> None:
        self._told = mmap.mmap(-1, 2)  # shared with forked workers

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if not isinstance(dispatcher, _Kernel):
            return
        if not isinstance(dispatcher._cache, _Cache):
            self.not_kept()
        elif not self._told[0]:
            self._told[0] = 1
            _log.info("Compiling numerical kernels; this happens once.")

    def on_end(self, _: object) -> None:
        """The next step's progress shows that it has ended."""

    def not_kept(self) -> None:
        # Not a warning: those go into the report, and this says nothing about the results.
        if not self._told[1]:
            self._told[1] = 1
            _log.info(
                "Numerical kernels cannot be saved, so every run compiles them. "
                "Set NUMBA_CACHE_DIR to a folder that you can write."
            )


_notices = _Notices()
event.register("numba:compile", _notices)
