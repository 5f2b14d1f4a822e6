"""The few processor operations that Numba has no word for, in portable LLVM IR.

Each is declared as its result type and a function that emits the code.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

COPIED_ITEMS = 16
EACH_BYTE = 0x0101010101010101  # Multiplying a byte by this repeats it eight times.

_I32, _I64, _I128 = ir.IntType(32), ir.IntType(64), ir.IntType(128)
_BYTES = ir.IntType(8).as_pointer()


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], numba_intrinsic(definition))


def _pointer(context: Any, builder: Any, kind: Any, arguments: Any, span: int) -> Any:
    """Point at `array[index]`, the first two arguments, from where `span` items will be touched."""
    array, index = arguments[:2]
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck and span:
        for touched in (index, builder.add(index, _I64(span - 1))):
            cgutils.do_boundscheck(context, builder, touched, fields.nitems)
    return builder.gep(fields.data, [index])


def _vector(context: Any, builder: Any, kind: Any, arguments: Any, lanes: int) -> Any:
    """Like `_pointer`, for so many integers taken as one vector."""
    vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), lanes)
    return builder.bitcast(_pointer(context, builder, kind, arguments, lanes), vector.as_pointer())


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array[index]` into the cache. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.bitcast(_pointer(context, builder, array, arguments, 0), _BYTES)
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _I32, _I32, _I32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [_BYTES], kind)
        builder.call(function, [pointer, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.int64), emit


@_intrinsic
def load_eight(_: Any, text: Any, index: Any) -> Any:
    """Read `text[index : index + 8]` as one little-endian integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, text, arguments, 8)
        return builder.load(builder.bitcast(pointer, _I64.as_pointer()), align=1)

    return types.int64(text, types.int64), emit


@_intrinsic
def store_eight(_: Any, text: Any, index: Any, value: Any) -> Any:
    """Write an integer to `text[index : index + 8]`, as `load_eight` reads it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, text, arguments, 8)
        builder.store(arguments[2], builder.bitcast(pointer, _I64.as_pointer()), align=1)

    return types.void(text, types.int64, types.int64), emit


@_intrinsic
def equal_bits(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Compare the 64 bytes of items from `array[index]` on with `value`; give a bit per item."""
    lanes = 512 // array.dtype.bitwidth

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = builder.load(_vector(context, builder, array, arguments, lanes), align=1)
        first = builder.insert_element(items.type(None), arguments[2], _I32(0))
        values = builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))
        bits = builder.bitcast(builder.icmp_unsigned("==", items, values), ir.IntType(lanes))
        if lanes < 64:
            return builder.zext(bits, _I64)
        # LLVM would combine two results as vectors of 64 flags, which without AVX-512 it copies one
        # flag at a time. An empty piece of assembly hides from it where the bits came from.
        bits = builder.asm(ir.FunctionType(_I64, [_I64]), "", "=r,0", [bits], side_effect=False)
        bits.attributes.add("readnone")
        return bits

    return types.int64(array, types.int64, array.dtype), emit


@_intrinsic
def differing_bits(_: Any, text: Any, left: Any, right: Any) -> Any:
    """Compare the 64 bytes from two indices on; give a set bit for each that differs."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sides = (_vector(context, builder, text, (arguments[0], at), 64) for at in arguments[1:])
        differ = builder.icmp_unsigned("!=", *(builder.load(side, align=1) for side in sides))
        return builder.bitcast(differ, _I64)

    return types.int64(text, types.int64, types.int64), emit


@_intrinsic
def copy_items(_: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """Copy COPIED_ITEMS items from `source[start]` on to `target[to]` on. The two may overlap."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        items = builder.load(
            _vector(context, builder, source, arguments[2:], COPIED_ITEMS), align=1
        )
        builder.store(items, _vector(context, builder, target, arguments, COPIED_ITEMS), align=1)

    return types.void(target, types.int64, source, types.int64), emit


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Give the position of the lowest set bit, or 64 if there is none."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@_intrinsic
def leading_zeros(_: Any, bits: Any) -> Any:
    """Give the number of clear bits above the highest set one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@_intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """Give the number of set bits."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


@_intrinsic
def folded_product(_: Any, left: Any, right: Any) -> Any:
    """Multiply to 128 bits and exclusive-or the halves, which mixes bits well for hashing."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.zext(value, _I128) for value in arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, _I128(64))), _I64)

    return types.int64(types.int64, types.int64), emit


@_intrinsic
def choose(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Give `yes if condition else no` with no branch, for conditions that cannot be predicted."""
    kind = types.unliteral(yes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return kind(types.boolean, kind, kind), emit


@_intrinsic
def array_at(_: Any, handle: Any, entry: Any, dtype: Any) -> Any:
    """Give the array whose address and length are pair number `entry` of `handle`."""
    kind = types.Array(dtype.instance_type, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        index = builder.mul(arguments[1], _I64(2))
        pair = _pointer(context, builder, handle, (arguments[0], index), 2)
        address, length = builder.load(pair), builder.load(builder.gep(pair, [_I64(1)]))
        for load in address, length:  # A handle never changes, so loops need not read it again.
            load.set_metadata("invariant.load", builder.module.add_metadata([]))
        return _borrowed_array(context, builder, kind, address, length)

    return kind(handle, types.int64, dtype), emit


@_intrinsic
def view_as(_: Any, array: Any, dtype: Any) -> Any:
    """Reuse scratch for as many items of a narrower type. `ndarray.view` is slow to compile."""
    kind = types.Array(dtype.instance_type, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = context.make_array(array)(context, builder, arguments[0])
        address = builder.ptrtoint(fields.data, _I64)
        return _borrowed_array(context, builder, kind, address, fields.nitems)

    return kind(array, dtype), emit


@_intrinsic
def stack_ints(_: Any, size: Any) -> Any:
    """Give an integer array of a constant size, which lasts until the caller returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None  # Numba then tries again with the constant's value.
    kind = types.Array(types.int64, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.ptrtoint(cgutils.alloca_once(builder, _I64, size.literal_value), _I64)
        return _borrowed_array(context, builder, kind, address, _I64(size.literal_value))

    return kind(size), emit


@_intrinsic
def call_at(_: Any, address: Any, like: Any, passed: Any) -> Any:
    """Call the kernel at an address with a tuple of arguments. Its result is typed as `like`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(like, passed.types)
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        values = cgutils.unpack_tuple(builder, arguments[2])
        status, result = convention.call_function(builder, function, like, passed.types, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return like(types.int64, like, passed), emit


def _borrowed_array(context: Any, builder: Any, kind: Any, address: Any, length: Any) -> Any:
    array = context.make_array(kind)(context, builder)
    size = _I64(kind.dtype.bitwidth // 8)
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(
        array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None
    )
    return array._getvalue()
