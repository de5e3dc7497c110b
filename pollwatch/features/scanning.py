"""Searching and copying bytes many at a time, for kernels that read text.

Numba compiles these into their callers and misses edits here: after one, delete `__pycache__`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

_WIDTH = 32


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


@intrinsic
def _places(_typing: Any, data: Any, at: Any, byte: Any) -> Any:
    """Bit n is set if data[at + n] is `byte`, for the next `_WIDTH` bytes."""

    def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), _WIDTH)
        address = _address(context, builder, data, *values[:2])
        found = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        wanted = vector(None)
        for lane in range(_WIDTH):
            wanted = builder.insert_element(wanted, values[2], ir.IntType(32)(lane))
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), ir.IntType(_WIDTH))

    return types.uint32(data, types.intp, types.uint8), build


@intrinsic
def _copy(_typing: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        to_address = _address(context, builder, target, *values[:2])
        from_address = _address(context, builder, source, *values[2:4])
        cgutils.raw_memcpy(builder, to_address, from_address, values[4], 1)

    return types.void(target, types.intp, source, types.intp, types.intp), build


@intrinsic
def _prefetch(_typing: Any, table: Any, cell: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, table, *values), cgutils.voidptr_t)
        for_reading, keep_close, is_data = map(ir.IntType(32), (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[ir.IntType(32)] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(table, types.intp), build


@register_jitable(_nrt=False, forceinline=True)
def fetch_early(table: NDArray[Any], cell: Any) -> None:
    """Start bringing table.flat[cell] into the processor's cache, without waiting for it."""
    _prefetch(table, cell)  # type: ignore[call-arg]


@register_jitable(_nrt=False, forceinline=True)
def copy_bytes(target: Bytes, to: int, source: Bytes, start: int, end: int) -> int:
    """Put source[start:end] at `to` in another array, and give where it ends."""
    _copy(target, to, source, start, end - start)  # type: ignore[call-arg]
    return to + end - start


@register_jitable(_nrt=False, forceinline=True)
def find_either(data: Bytes, at: int, stop: int, one: int, other: int) -> int:
    """Where the first of two bytes is from `at` on, or else `stop`."""
    while at < stop and at + _WIDTH <= len(data):
        found: int = _places(data, at, one) | _places(data, at, other)  # type: ignore[call-arg]
        if found:
            return min(at + int(np.int64(trailing_zeros(found))), stop)
        at += _WIDTH
    while at < stop and data[at] != one and data[at] != other:
        at += 1
    return min(at, stop)
