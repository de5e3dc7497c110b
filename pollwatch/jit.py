"""Numba's compiler, with our defaults and with the kernel's own signature kept for mypy."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile a function once, cache it on disk, and release the GIL so that threads share cores.

    Numba's cache misses edits to a kernel called from another file, so kernels that call each
    other stay in one file.
    """
    defaults = {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast(Callable[[F], F], numba.njit(**(defaults | options)))
