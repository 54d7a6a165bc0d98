"""Kinds of kernel that only a GPU has schedules for."""

from patterns import accumulate
from sketch import HALVES, capitals


def half_product(s):
    """Sums of half-precision products, which go to tensor cores."""
    half, s.dtype = s.pick(*HALVES), "float32"
    free, summed = s.pick("ij", "ij", "bij"), s.pick("k", "k", "k", "kl")
    s.choose_sizes(capitals(free + summed))
    if s.chance(0.4):
        s.sizes.update({name: s.pick(8, 16, 24, 32) for name in "IJ"}, K=s.pick(8, 16, 32, 64))
        s.sizes.update({name: 2 for name in "BL" if name in s.sizes})
    left, right = (s.read(free.replace(other, "") + summed, dtype=half) for other in "ji")
    term = s.pick(f"float32({left}) * float32({right})", f"float32({left} * {right})")
    accumulate(
        s, s.output(capitals(free)), free, summed, "+", lambda total: s.update(total, s.pick("+", "+", "-"), term)
    )


def loaded_control(s):
    """Bounds, conditions and sizes that are read from tensors, around parallel nests."""
    s.choose_sizes(["I", "J"], cost=3)
    limit = s.input(["2"], "below:I", "int32")
    x, y = s.input(["I", "J"]), s.output(["I", "J"])
    count = f"{limit.at(0)}"
    with s.loop("t", s.pick("2", "2", f"{limit.at(1)} % 3")), s.block(s.pick("", f"if {limit.at(1)} % 2 == t % 2")):
        rows = s.pick(count, count, "I")
        inside = s.chance(0.5)
        if not inside:
            kept = s.temporary([s.pick(rows, "I"), "J"], here=True)
        with s.loop("i", rows):
            if inside:
                kept = s.temporary(["1", s.pick("J", "J + i", f"J + {count}", f"J + {limit.at('i % 2')}")], here=True)
            row = 0 if inside else "i"
            with s.loop("j", "J"):
                s.line(f"{kept.at(row, 'j')} = {s.perhaps_adjusted(x.at('i', 'j'))}")
            with s.loop("j", "J"):
                s.line(f"{y.at('i', 'j')} += {kept.at(row, s.pick('j', 'J - 1 - j'))}")
