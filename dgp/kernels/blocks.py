"""A block is a set of 512 rows, held as one LLVM vector.

No instruction is named, so LLVM uses the widest registers that the processor has. Arrays of blocks are
C-ordered `uint64` with a last axis of `WORDS`; `load` and `store` count blocks from the array's start.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

WORDS = 8
ROWS = 64 * WORDS

_WORD = ir.IntType(64)
VECTOR = ir.VectorType(_WORD, WORDS)


class Block(types.Type):
    """The numba type of a block."""


block = Block("Block")
register_model(Block)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


@register_jitable
def new_blocks(count: int) -> np.ndarray:
    """Empty blocks, each on one cache line."""
    words = np.zeros((count + 1) * WORDS, np.uint64)
    start = -(np.int64(words.ctypes.data) // 8) % WORDS
    return words[start : start + count * WORDS].reshape(count, WORDS)


def count_blocks(n_rows: int) -> int:
    """How many blocks hold that many rows."""
    return -(-n_rows // ROWS)


def pack(members: np.ndarray) -> np.ndarray:
    """Booleans (..., rows) as blocks (..., blocks, WORDS)."""
    packed = np.zeros((*members.shape[:-1], count_blocks(members.shape[-1]) * ROWS // 8), np.uint8)
    packed[..., : -(-members.shape[-1] // 8)] = np.packbits(members, axis=-1, bitorder="little")
    return packed.view(np.uint64).reshape(*members.shape[:-1], -1, WORDS)


def unpack(blocks: np.ndarray, n_rows: int) -> np.ndarray:
    """Blocks (blocks, WORDS) as booleans (rows,)."""
    return np.unpackbits(blocks.ravel().view(np.uint8), count=n_rows, bitorder="little").view(bool)


def _address(context: Any, builder: Any, signature: Any, args: Any, item: Any = VECTOR) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    if config.BOUNDSCHECK:
        length = builder.udiv(
            builder.mul(array.nitems, array.itemsize), index.type(context.get_abi_sizeof(item))
        )
        with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("block is out of bounds",))
    return builder.gep(builder.bitcast(array.data, item.as_pointer()), [index])


def _call(builder: Any, name: str, result: Any, value: Any) -> Any:
    function = builder.module.declare_intrinsic(name, fnty=ir.FunctionType(result, [value.type]))
    return builder.call(function, [value])


def repeat(builder: Any, value: Any, lanes: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    return block(array, index), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(typing: Any, array: Any, index: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, index, rows), emit


@intrinsic
def fill(typing: Any, word: Any) -> Any:
    """A block with this word in every lane: 0 for no rows, -1 for all."""
    return block(types.int64), lambda context, builder, signature, args: repeat(builder, args[0], WORDS)


@intrinsic
def has_rows(typing: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.icmp_unsigned("!=", args[0], ir.Constant(VECTOR, None))
        return builder.icmp_unsigned("!=", builder.bitcast(lanes, ir.IntType(WORDS)), ir.IntType(WORDS)(0))

    return types.boolean(rows), emit


@intrinsic
def tally(typing: Any, rows: Any) -> Any:
    """The number of rows in each lane. Tallies add and shift; `total` sums the lanes, once at the end."""
    return block(rows), lambda _, builder, __, args: _call(builder, "llvm.ctpop.v8i64", VECTOR, args[0])


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    name = "llvm.vector.reduce.add.v8i64"
    return types.int64(lanes), lambda _, builder, __, args: _call(builder, name, _WORD, args[0])


@intrinsic
def add_to_rows(typing: Any, array: Any, index: Any, word: Any, amount: Any) -> Any:
    """Add `amount` to those of the `index`-th 64 entries of an `int32` array whose bit is set in `word`."""
    lanes = ir.VectorType(ir.IntType(32), 64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, lanes)
        chosen = builder.bitcast(args[2], ir.VectorType(ir.IntType(1), 64))
        amounts = builder.select(chosen, repeat(builder, args[3], 64), ir.Constant(lanes, None))
        builder.store(builder.add(builder.load(address, align=4), amounts), address, align=4)

    return types.void(array, index, types.uint64, types.int32), emit


def _define_operator(emit: Callable[..., Any], n_operands: int, *symbols: Callable[..., Any]) -> None:
    def result_type(*operands: Any) -> Any:
        return block if all(operand == block for operand in operands) else None

    typer = (lambda rows: result_type(rows)) if n_operands == 1 else lambda a, b: result_type(a, b)
    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        lower_builtin(symbol, *[Block] * n_operands)(lambda _, builder, __, args: emit(builder, *args))


_define_operator(ir.IRBuilder.and_, 2, operator.and_, operator.iand)
_define_operator(ir.IRBuilder.or_, 2, operator.or_, operator.ior)
_define_operator(ir.IRBuilder.xor, 2, operator.xor, operator.ixor)
_define_operator(ir.IRBuilder.add, 2, operator.add, operator.iadd)
_define_operator(ir.IRBuilder.shl, 2, operator.lshift)
_define_operator(ir.IRBuilder.not_, 1, operator.invert)
