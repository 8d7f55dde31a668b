"""The one way in which a numba kernel is declared."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile on first use, keep the result on disk, and run without the interpreter lock."""
    return cast(
        Callable[[Function], Function], numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    )


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            logging.getLogger(__name__).info("Compiling numerical kernels; this happens once.")

    def on_end(self, _: object) -> None:
        """The next step's progress shows that it has ended."""


event.register("numba:compile", _FirstCompilation())
