"""Look HU up in a table whose low end is an even staircase, which is where most voxels lie.

A processor computes that staircase for a whole vector at once, but reads a table value by value.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types, uint16, uint64
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import lean, lowest_bit

#: A slope and an intercept. Its values are rounded down, and are no less than 0.
Line = Sequence[Any]

_LANES = 32


class Lookup(NamedTuple):
    table: np.ndarray  # for every int16; a negative one counts from its end
    lines: tuple[np.float32, ...]  # two, flat: from HU to a step, and from that to its value
    last_hu: int  # Up to this, the lines give what the table holds.

    @classmethod
    def of(cls, table: np.ndarray, to_step: Line, to_value: Line = (1, 0)) -> Self:
        """Find how far a table follows a staircase."""
        values = hu = np.arange(-(2**15), 2**15)
        for slope, intercept in (lines := np.array([to_step, to_value], np.float32)):
            values = (values.astype(np.float32) * slope + intercept).clip(0).astype(int)
        n_right = int(np.append(values == table[hu], False).argmin())
        return cls(table, tuple(lines.flat), n_right - 2**15 - 1)


@intrinsic
def _staircase(_typing: Any, hu: Any, found: Any, at: Any, lines: Any, last_hu: Any) -> Any:
    """Compute 32 values of `found` from `at` on. Return a bit for each beyond `last_hu`."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        def vector_at(kind: Any, array: Any) -> Any:
            address = builder.gep(context.make_array(kind)(context, builder, array).data, [args[2]])
            vector = ir.VectorType(context.get_data_type(kind.dtype), _LANES)
            return builder.bitcast(address, vector.as_pointer())

        def spread(value: Any) -> Any:
            one = builder.insert_element(ir.VectorType(value.type, _LANES)(None), value, whole(0))
            return builder.shuffle_vector(one, one, wholes(None))

        whole = ir.IntType(32)
        wholes, floats = (ir.VectorType(kind, _LANES) for kind in (whole, ir.FloatType()))
        values = keys = builder.sext(builder.load(vector_at(hu, args[0]), align=2), wholes)
        terms = [spread(term) for term in cgutils.unpack_tuple(builder, args[3])]
        for slope, intercept in (terms[:2], terms[2:]):
            line = builder.fadd(builder.fmul(builder.sitofp(values, floats), slope), intercept)
            values = builder.fptosi(line, wholes)
            is_above = builder.icmp_signed(">", values, wholes(None))
            values = builder.select(is_above, values, wholes(None))
        target = vector_at(found, args[1])
        builder.store(builder.trunc(values, target.type.pointee), target, align=1)
        beyond = builder.icmp_signed(">", keys, spread(builder.trunc(args[4], whole)))
        return builder.zext(builder.bitcast(beyond, ir.IntType(_LANES)), ir.IntType(64))

    return types.uint64(hu, found, types.int64, lines, types.int64), build


@lean
def look_up(how: Lookup, hu: NDArray[np.int16], found: np.ndarray) -> None:
    """Fill `found` with the table's values. Both are flat and contiguous."""
    table, lines, last_hu = how
    for at in range(0, len(hu) - _LANES + 1, _LANES):
        beyond = _staircase(hu, found, at, lines, last_hu)
        while beyond:
            i = uint64(at + lowest_bit(beyond))
            found[i] = table[uint16(hu[i])]
            beyond &= beyond - uint64(1)
    for i in range(len(hu) - len(hu) % _LANES, len(hu)):
        found[i] = table[uint16(hu[i])]
