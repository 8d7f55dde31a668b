"""The one way in which a numba kernel is declared."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile on first use, keep the result on disk, and run without the interpreter lock."""

    def declare(function: Function) -> Function:
        chosen = {"nopython": True, "nogil": True, "error_model": "numpy", **options}
        dispatcher = _Kernel(function, locals={}, targetoptions=chosen)
        dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return declare


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """What `numba.njit` makes, with a cache that is quick to start."""

    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func)


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own loads the whole compiler, and scipy with it. Finished code needs only the allocator."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            logging.getLogger(__name__).info("Compiling numerical kernels; this happens once.")

    def on_end(self, _: object) -> None:
        """The next step's progress shows that it has ended."""


event.register("numba:compile", _FirstCompilation())
