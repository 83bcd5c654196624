"""Dealing sixteen entries to two sides, with vector instructions where the processor has them.

The compiler does not find these instructions in a loop, so they are asked for by name. AVX-512 has
one that packs chosen lanes together. AVX2 can do it with a shuffle, which a table gives.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, overload

from plaintree.learn.records import NEW_VALUE

State = tuple[int, int, int]  # How many entries have gone left, and what each side is owed.
VECTOR_SIZE = 16
# For each choice among eight lanes, the lanes in order with the chosen ones first.
_SHUFFLES = np.argsort(np.arange(256)[:, None] >> np.arange(8) & 1 == 0, kind="stable")


def deal(hands: np.ndarray, at: int, boundary: int, state: State) -> State:
    """Deal one vector of entries from hands[0, at:] to the two rows of `hands`, in their order.

    Those under `boundary` go to hands[0, n_left:], and the others to hands[1, at - n_left:]. Lanes
    beyond the dealt ones may be overwritten. When a value changes, each side is *owed* the flag
    NEW_VALUE, and its next entry gets it.
    """
    n_left, owed_left, owed_right = state
    for place in range(at, at + VECTOR_SIZE):
        entry = hands[0, np.uint64(place)]
        goes_left = int(entry < boundary)
        owed_left, owed_right = owed_left | entry & NEW_VALUE, owed_right | entry & NEW_VALUE
        hands[0, np.uint64(n_left)] = entry | owed_left
        hands[1, np.uint64(place - n_left)] = entry | owed_right
        owed_left, owed_right = owed_left & (goes_left ^ 1), owed_right & goes_left
        n_left += goes_left
    return n_left, owed_left, owed_right


def vector_lanes() -> int:
    """How many entries an instruction can pack, on the processor that Numba compiles for."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]  # No public name has this.
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 0


def _packed(builder: ir.IRBuilder, entries: Any, chosen: Any) -> Any:
    """A vector with the chosen entries at its front."""
    if entries.type.count == 16:
        name, arguments = "llvm.x86.avx512.mask.compress.v16i32", [entries, entries, chosen]
    else:
        table = cgutils.make_bytearray(_SHUFFLES.astype(np.int32).tobytes())
        start = builder.module.globals.get("shuffles") or cgutils.global_constant(
            builder, "shuffles", table
        )
        choice = builder.zext(builder.bitcast(chosen, ir.IntType(8)), ir.IntType(32))
        shuffle = builder.gep(builder.bitcast(start, entries.type.as_pointer()), [choice])
        name, arguments = "llvm.x86.avx2.permd", [entries, builder.load(shuffle, align=1)]
    kind = ir.FunctionType(entries.type, [one.type for one in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _with_owed_flags(builder: ir.IRBuilder, entries: Any, side: Any, owed: Any) -> tuple[Any, Any]:
    """The entries with one side's flags set, and what that side is still owed after them.

    With a bit for each lane, an addition carries each flag past the other side's lanes.
    """
    lanes, bits = entries.type.count, ir.IntType(entries.type.count)
    others = builder.zext(builder.bitcast(builder.not_(side), bits), owed.type)
    flags = builder.zext(builder.bitcast(builder.trunc(entries, side.type), bits), owed.type)
    carried = builder.add(builder.add(others, builder.and_(flags, others)), owed)
    arrived = builder.zext(builder.bitcast(builder.trunc(carried, bits), side.type), entries.type)
    return builder.or_(entries, arrived), builder.lshr(carried, owed.type(lanes))


@intrinsic
def _deal(_: Any, hands: Any, at: Any, boundary: Any, state: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        array, lanes = context.make_array(hands)(context, builder, arguments[0]), vector_lanes()
        (at, boundary), (n_left, *owed) = (
            arguments[1:3],
            cgutils.unpack_tuple(builder, arguments[3]),
        )
        vector = ir.VectorType(ir.IntType(32), lanes)

        def place(offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        boundaries = vector(None)
        for lane in range(lanes):
            boundaries = builder.insert_element(boundaries, boundary, cgutils.int32_t(lane))
        for _ in range(VECTOR_SIZE // lanes):
            entries = builder.load(place(at), align=4)
            goes_left = builder.icmp_unsigned("<", entries, boundaries)
            right = builder.add(builder.extract_value(array.shape, 1), builder.sub(at, n_left))
            for side, (chosen, offset) in enumerate(
                [(goes_left, n_left), (builder.not_(goes_left), right)]
            ):
                flagged, owed[side] = _with_owed_flags(builder, entries, chosen, owed[side])
                builder.store(_packed(builder, flagged, chosen), place(offset), align=4)
            count = builder.ctpop(builder.bitcast(goes_left, ir.IntType(lanes)))
            n_left = builder.add(n_left, builder.zext(count, n_left.type))
            at = builder.add(at, at.type(lanes))
        return context.make_tuple(builder, signature.return_type, [n_left, *owed])

    three = types.UniTuple(types.intp, 3)
    return three(hands, types.intp, types.uint32, three), generate


@overload(deal, jit_options={"forceinline": True}, strict=False)
def _compiled_deal(hands: Any, at: Any, boundary: Any, state: Any) -> Any:
    def compiled(hands: Any, at: Any, boundary: Any, state: Any) -> Any:
        return _deal(hands, at, boundary, state)  # type: ignore[call-arg]

    return compiled if vector_lanes() else deal
