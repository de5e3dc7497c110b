"""Numba's compiler, with our defaults and with the kernel's own signature kept for mypy."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile a function once, cache it on disk, and release the GIL so that threads share cores.

    Numba's cache misses edits to a kernel called from another file, so kernels that call each
    other stay in one file. Only `features.scanning` is shared.
    """
    defaults: dict[str, Any] = {"nogil": True, "error_model": "numpy"}

    def decorate(function: F) -> F:
        compiled: Any = numba.njit(**(defaults | options))(function)
        compiled._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
        return cast(F, compiled)

    return decorate


class _QuickCache(FunctionCache):
    """Numba's own readies the whole compiler, SciPy included, to load code that is compiled."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]
