"""Machine operations that Numba has no name for. LLVM picks the instructions for each processor."""

from typing import Any

from llvmlite import ir
from numba import njit, types, uint32, uint64
from numba.extending import intrinsic

#: Compiled once and kept on disk; releases the GIL, so that plain threads run it side by side.
compiled = njit(cache=True, nogil=True, error_model="numpy")
#: For loops that allocate nothing. Counting references to their arrays would be most of their cost.
lean = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
#: For the helpers of inner loops.
inlined = njit(inline="always")


@lean
def add_weighted(total: Any, values: Any, weight: int) -> None:
    """Add `weight * values` to `total` in 32 bits, in a form that Numba vectorises."""
    for i in range(len(values)):
        total[uint64(i)] += uint32(weight) * values[uint64(i)]


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `args[0][args[1]]`, in a contiguous one-dimensional array."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


@intrinsic
def popcount(_typing: Any, word: Any) -> Any:
    """The number of set bits."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), build


@intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), build


@intrinsic
def threshold_64(_typing: Any, voxels: Any, at: Any, level: Any) -> Any:
    """A word whose bit i says whether `voxels[at + i] >= level`. All 64 voxels must exist."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        address = builder.bitcast(_element(context, builder, signature, args), vector.as_pointer())
        first = builder.insert_element(vector(None), args[2], ir.IntType(32)(0))
        levels = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))
        bright = builder.icmp_unsigned(">=", builder.load(address, align=1), levels)
        return builder.bitcast(bright, ir.IntType(64))

    return types.uint64(voxels, types.int64, types.uint8), build


@intrinsic
def prefix_sum_32(_typing: Any, values: Any, at: Any, carried: Any) -> Any:
    """Replace 32 bytes by their running sums from `carried`, modulo 256. Return the last."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, lanes = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(32), 32)
        address = builder.bitcast(_element(context, builder, signature, args), vector.as_pointer())
        sums = builder.load(address, align=1)
        for shift in (1, 2, 4, 8, 16):
            earlier = lanes([lane - shift if lane >= shift else 32 for lane in range(32)])
            sums = builder.add(sums, builder.shuffle_vector(sums, vector(None), earlier))
        first = builder.insert_element(vector(None), args[2], ir.IntType(32)(0))
        carried = builder.shuffle_vector(first, first, lanes(None))
        builder.store(builder.add(sums, carried), address, align=1)
        return builder.add(builder.extract_element(sums, ir.IntType(32)(31)), args[2])

    return types.uint8(values, types.int64, types.uint8), build


@intrinsic
def copy_items(_typing: Any, target: Any, to: Any, source: Any, at: Any, count: Any) -> Any:
    """Copy a constant number of items between flat places of contiguous arrays, as one move."""
    if not isinstance(count, types.IntegerLiteral):
        return None  # Numba then asks again, with the constant.

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(target.dtype), count.literal_value)
        into, out_of = (
            builder.gep(context.make_array(kind)(context, builder, array).data, [place])
            for kind, array, place in ((target, *args[:2]), (source, *args[2:4]))
        )
        items = builder.load(builder.bitcast(out_of, vector.as_pointer()), align=1)
        builder.store(items, builder.bitcast(into, vector.as_pointer()), align=1)

    return types.void(target, types.int64, source, types.int64, count), build


@intrinsic
def prefetch(_typing: Any, array: Any, at: Any) -> Any:
    """Start fetching `array[at]` into the cache. It need not exist."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        form = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], form)
        address = builder.bitcast(_element(context, builder, signature, args), pointer)
        read, keep, data = number(0), number(3), number(1)
        builder.call(function, [address, read, keep, data])

    return types.void(array, types.int64), build
