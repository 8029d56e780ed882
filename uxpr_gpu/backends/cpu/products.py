"""Sum matrix products as kernels/sum_products.cu does, a tile of the sums at a time.

A tile stays in the processor's vector registers while all its terms are added. BLAS would need each
convolution's windows copied out first, and would multiply their padding too.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import lean

LANES = 16  # There must be at least so many columns.

# Numba's cache is kept for each kind of processor, so this may depend on it.
_IS_WIDE = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
_ROWS, _VECTORS = (8, 2) if _IS_WIDE else (6, 1)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_REGISTERS = ir.ArrayType(_VECTOR, _ROWS * _VECTORS)

Floats = NDArray[np.float32]


class _TileType(types.Type):
    pass


_TILE = _TileType("uxpr_tile")
register_model(_TileType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _REGISTERS))


def _addresses(context: Any, builder: Any, kind: Any, array: Any, at: Any, offsets: Any) -> Any:
    """The address of `array[at + offset]` for each of a tuple of offsets."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return [builder.gep(first, [offset]) for offset in cgutils.unpack_tuple(builder, offsets)]


def _as_vectors(builder: Any, addresses: list[Any]) -> Iterator[Any]:
    return (builder.bitcast(address, _VECTOR.as_pointer()) for address in addresses[:_VECTORS])


@intrinsic
def _repeated(_typing: Any, values: Any, at: Any, columns: Any) -> Any:
    """Return a tile whose every row holds the vectors that start at `values[at + column]`."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        tile, sources = _REGISTERS(None), _addresses(context, builder, values, *args)
        row = [builder.load(source, align=4) for source in _as_vectors(builder, sources)]
        for place, vector in enumerate(row * _ROWS):
            tile = builder.insert_value(tile, vector, place)
        return tile

    return _TILE(values, types.int64, columns), build


@intrinsic
def _plus_product(_typing: Any, tile: Any, a: Any, at: Any, rows: Any, factors: Any) -> Any:
    """Return `tile + a[at + row] * factors`, for each of its rows."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        form, total = ir.FunctionType(_VECTOR, [_VECTOR] * 3), args[0]
        fused = cgutils.get_or_insert_function(builder.module, form, f"llvm.fmuladd.v{LANES}f32")
        for row, source in enumerate(_addresses(context, builder, a, *args[1:4])[:_ROWS]):
            one = builder.insert_element(_VECTOR(None), builder.load(source), ir.IntType(32)(0))
            spread = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))
            for place in range(row * _VECTORS, (row + 1) * _VECTORS):
                factor, before = (builder.extract_value(each, place) for each in (args[4], total))
                after = builder.call(fused, [spread, factor, before])
                total = builder.insert_value(total, after, place)
        return total

    return _TILE(_TILE, a, types.int64, rows, _TILE), build


@intrinsic
def _store(_typing: Any, tile: Any, sums: Any, at: Any, rows: Any, columns: Any) -> Any:
    """Write a tile's vectors to `sums[at + row + column]`."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        for row, offset in enumerate(cgutils.unpack_tuple(builder, args[3])[:_ROWS]):
            start = builder.add(args[2], offset)
            targets = _addresses(context, builder, sums, args[1], start, args[4])
            for place, target in enumerate(_as_vectors(builder, targets), row * _VECTORS):
                builder.store(builder.extract_value(args[0], place), target, align=4)

    return types.void(_TILE, sums, types.int64, rows, columns), build


@lean
def _row_offsets(first: int, n_rows: int, stride: int) -> tuple[int, ...]:
    """Return where eight rows start. The last row stands in for any beyond it."""
    at, last = first * stride, (n_rows - 1) * stride
    return (
        at,
        min(at + stride, last),
        min(at + 2 * stride, last),
        min(at + 3 * stride, last),
        min(at + 4 * stride, last),
        min(at + 5 * stride, last),
        min(at + 6 * stride, last),
        min(at + 7 * stride, last),
    )


@lean
def sum_products(
    a: Floats,
    b: Floats,
    picks: NDArray[np.int32],
    bias: Floats,
    sums: Floats,
    row_stride: int,
    depth_stride: int,
) -> None:
    """Fill `sums`. All arrays are contiguous. Tiles at the edges overlap, with equal values."""
    (n_matrices, n_rows, n_columns), (n_terms, depth, _) = sums.shape, b.shape
    for m in range(n_matrices):
        for column in range(0, n_columns, LANES * _VECTORS):
            columns = min(column, n_columns - LANES), min(column + LANES, n_columns - LANES)
            for row in range(0, n_rows, _ROWS):
                tile, rows = _repeated(bias, 0, columns), _row_offsets(row, n_rows, row_stride)
                for term in range(n_terms):
                    if picks[m, term] >= 0:
                        in_a, in_b = picks[m, term] * n_rows * depth, term * depth * n_columns
                        for k in range(depth):
                            factors = _repeated(b, in_b + k * n_columns, columns)
                            tile = _plus_product(tile, a, in_a + k * depth_stride, rows, factors)
                rows = _row_offsets(row, n_rows, n_columns)
                _store(tile, sums, m * n_rows * n_columns, rows, columns)
