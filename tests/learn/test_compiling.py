"""The parts of Numba that we rely on, though they are not public. A new release may break them."""

import os
import platform
import subprocess
import sys

import numba
import numpy as np
import pytest

from plaintree import kernel

# Deals random entries, checks the result, and prints which instructions were used.
DEALING = """
import sys, numba, numpy as np
from llvmlite import ir
from numba.core import cgutils
from plaintree.learn import simd

def portable(builder, entries, chosen):
    slot = cgutils.alloca_once_value(builder, entries)
    start = builder.bitcast(slot, ir.IntType(32).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [entries.type, start.type, chosen.type])
    store = cgutils.get_or_insert_function(builder.module, kind, "llvm.masked.compressstore.v16i32")
    builder.call(store, [entries, start, chosen])
    return builder.load(slot)

if sys.argv[1] == "portable":
    simd.vector_lanes, simd._packed = lambda: 16, portable

@numba.njit("intp(uint32[:, ::1], intp)")
def deal_all(hands, boundary):
    state = 0, 1, 1
    for at in range(0, 256, simd.VECTOR_SIZE):
        state = simd.deal(hands, at, boundary, state)
    return state[0]

for boundary in () if sys.argv[1] == "only compile" else (0, 2**27, 2**31, 2**32 - 2):
    for share in (0.02, 0.3, 1):
        rng = np.random.default_rng(boundary)
        given, is_new = 2 * rng.integers(2**31, size=256), rng.random(256) < share
        hands = np.zeros((2, 272), np.uint32)
        hands[0, :256] = given + is_new
        assert deal_all(hands, boundary) == (given < boundary).sum()
        for hand, side in zip(hands, (given < boundary, given >= boundary)):
            expected = given[side] + (np.diff(is_new.cumsum()[side], prepend=-1) > 0)
            assert hand[: side.sum()].tolist() == expected.tolist()
assembly = deal_all.inspect_asm(deal_all.signatures[0])
print("AVX-512" if "vpcompressd" in assembly else "AVX2" if "vperm" in assembly else "plain")
"""


def form_used(how, **settings):
    command = [sys.executable, "-c", DEALING, how]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_plain_form_of_dealing():
    assert form_used("run", NUMBA_CPU_NAME="generic") == "plain"


def test_the_form_that_this_processor_gets():
    from llvmlite.binding import get_host_cpu_features

    has = get_host_cpu_features()
    assert form_used("run") == (
        "AVX-512" if has.get("avx512f") else "AVX2" if has.get("avx2") else "plain"
    )


def test_the_widest_form_with_a_stand_in_for_its_instruction():
    """So that its logic is tested on processors that lack AVX-512 too."""
    assert form_used("portable", NUMBA_CPU_NAME="generic") == "plain"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")
def test_each_vector_form_is_chosen_for_its_processor():
    newer = {"NUMBA_CPU_NAME": "skylake-avx512", "NUMBA_CPU_FEATURES": "+avx512f"}
    assert form_used("only compile", **newer) == "AVX-512"
    assert form_used("run", NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2") == "AVX2"


def test_kernels_do_no_reference_counting():
    def last_of_tail(values):
        while values.size > 1 and values[0]:
            values = values[1:]
        return values[0]

    def counts_references(compiled):
        compiled.compile("float64(float64[::1])")
        return "NRT_" in compiled.inspect_llvm(compiled.signatures[0])

    assert counts_references(
        numba.njit(last_of_tail, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    )
    assert not counts_references(kernel.subroutine(last_of_tail))


def test_bounds_can_be_checked_in_kernels(monkeypatch):
    """.ci/run relies on this setting, to run the learners' tests with every index checked."""
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    past_the_end = kernel.inline(lambda values: values[values.size])
    with pytest.raises(IndexError):
        numba.njit(lambda values: past_the_end(values), **kernel._OPTIONS)(np.ones(9)[:3])
