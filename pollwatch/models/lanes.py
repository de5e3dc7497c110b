"""A vector of float32 lanes for Numba kernels, written in LLVM's portable vector operations.

Numba's own vectoriser will not keep a tile of sums in registers. With this type a kernel says so
itself, and LLVM picks the instructions for the machine. Loads and stores check no bounds.

Numba's cache does not see edits to this file: touch `kernels.py` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

# Eight vectors of sums must fit in registers, which at 16 lanes takes 512-bit ones.
WIDTH = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


_LANES = _LanesType()
_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    pairs = zip(values, signature.args, strict=True)
    return [_as_vector(context, builder, value, kind) for value, kind in pairs]


def _operation(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """Make `emit(builder, *vectors)` callable in kernels. A number fills all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, values))

    by_arity = (
        lambda _: (result(), generate),
        lambda _, a: (result(a), generate),
        lambda _, a, b: (result(a, b), generate),
        lambda _, a, b, c: (result(a, b, c), generate),
        lambda _, a, b, c, d: (result(a, b, c, d), generate),
    )
    return _intrinsic(by_arity[emit.__code__.co_argcount - 1])


def _call(builder: Any, name: str, *values: Any, result: Any = _FLOATS, flags: Any = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values, fastmath=flags)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    index = context.cast(builder, values[1], index_type, types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), _FLOATS.as_pointer())


@_intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """The lanes from `start` on, in a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_FLOATS)

    return _LANES(array, start), generate


@_intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write the lanes from `start` on, in a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, start, lanes), generate


@register_jitable(forceinline=True)
def store_rows(array: Any, row: int, start: int, tile: Any) -> None:
    """Write four vectors to four rows in succession."""
    store(array[row], start, tile[0])
    store(array[row + 1], start, tile[1])
    store(array[row + 2], start, tile[2])
    store(array[row + 3], start, tile[3])


def _exp2(builder: Any, power: Any) -> Any:
    """Two to a power from -126 to 126, within 2e-7 of the true value, relatively."""
    # Adding 1.5·2²³ rounds to a whole number and leaves it in the low bits.
    rounder = _FLOATS([1.5 * 2**23] * WIDTH)
    rounded = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(rounded, rounder))
    # Pairs of terms make a shorter chain of dependent steps than Horner's rule does.
    low, middle, high = (
        _call(builder, "fmuladd", _FLOATS([odd] * WIDTH), fraction, _FLOATS([even] * WIDTH))
        for even, odd in (
            (1.0, 0.69314698),
            (0.24022242, 5.5507337e-2),
            (9.6715129e-3, 1.3264727e-3),
        )
    )
    square = builder.fmul(fraction, fraction)
    value = _call(builder, "fmuladd", _call(builder, "fmuladd", high, square, middle), square, low)
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS([23] * WIDTH))
    return builder.bitcast(builder.add(builder.bitcast(value, _INTEGERS), exponent), _FLOATS)


def _total(builder: Any, a: Any) -> Any:
    zero = ir.FloatType()(-0.0)
    return _call(builder, "vector.reduce.fadd", zero, a, result=zero.type, flags=("reassoc",))


def _greatest(builder: Any, a: Any) -> Any:
    return _call(builder, "vector.reduce.fmax", a, result=ir.FloatType(), flags=("nnan", "nsz"))


def _if_below(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


spread = _operation(lambda builder, number: number)
lane_numbers = _operation(lambda builder: _FLOATS([float(lane) for lane in range(WIDTH)]))
multiply_add = _operation(lambda builder, a, b, c: _call(builder, "fmuladd", a, b, c))
maximum = _operation(lambda builder, a, b: _if_below(builder, b, a, a, b))
sqrt = _operation(lambda builder, a: _call(builder, "sqrt", a))
exp2 = _operation(_exp2)
if_below = _operation(_if_below)
total = _operation(_total, types.float32)
greatest = _operation(_greatest, types.float32)


def _define(symbols: tuple[Any, ...], instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_as_vectors(context, builder, signature, values))

    for symbol in symbols:
        type_callable(symbol)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for kinds in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
            lower_builtin(symbol, *kinds)(generate)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv,), "fdiv")
