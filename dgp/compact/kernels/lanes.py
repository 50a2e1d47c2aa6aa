"""Dense arithmetic on blocks that are read as sixteen `float32`, summed in one order on any processor."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from dgp.kernels.blocks import VECTOR, block, fill, load, new_blocks, repeat, store
from dgp.kernels.jit import step

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


def new_floats(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line. The last axis must be a multiple of `LANES`."""
    return new_blocks(math.prod(shape) // LANES).view(np.float32).reshape(shape)


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A block with this number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(repeat(builder, args[0], LANES), VECTOR)

    return block(types.float32), emit


def _lane_by_lane(operation: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(operation(builder, *(builder.bitcast(one, _FLOATS) for one in args)), VECTOR)

    return intrinsic(lambda typing, first, second: (block(first, second), emit))


plus = _lane_by_lane(ir.IRBuilder.fadd)
minus = _lane_by_lane(ir.IRBuilder.fsub)
times = _lane_by_lane(ir.IRBuilder.fmul)


@intrinsic
def sum_of(typing: Any, numbers: Any) -> Any:
    """The sum of a block's lanes, by halves."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.bitcast(args[0], _FLOATS)
        for half in (8, 4, 2, 1):
            partners = ir.Constant(ir.VectorType(ir.IntType(32), LANES), [at ^ half for at in range(LANES)])
            lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, partners))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return types.float32(numbers), emit


@step
def part_dot(first: np.ndarray, second: np.ndarray, start: int, stop: int) -> float:
    """The dot product over an even number of blocks."""
    even = odd = fill(0)
    for index in range(start, stop, 2):
        even = plus(even, times(load(first, index), load(second, index)))
        odd = plus(odd, times(load(first, index + 1), load(second, index + 1)))
    return sum_of(plus(even, odd))


@step
def dot(first: np.ndarray, second: np.ndarray) -> float:
    return part_dot(first, second, np.int64(0), len(first) // LANES)


@step
def add_multiple(target: np.ndarray, source: np.ndarray, factor: float) -> None:
    for at in range(len(target) // LANES):
        store(target, at, plus(load(target, at), times(load(source, at), spread(factor))))
