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


def spelt_product(s):
    """Products that reach tensor cores although they are scaled, gathered, guarded, converted or several."""
    is_whole = s.chance(0.2)
    s.dtype = "int32" if is_whole else "float32"
    half = s.pick("int8", "uint8") if is_whole else s.pick(*HALVES)
    free, summed = s.pick("ij", "ij", "bij", "hij"), s.pick("k", "k", "lk")
    s.choose_sizes(capitals(free + summed))
    if s.chance(0.6):
        s.sizes.update({name: s.pick(8, 16, 20, 33) for name in "IJ"}, K=s.pick(8, 16, 24, 40, 64))
        s.sizes.update({name: s.pick(1, 2) for name in "BHL" if name in s.sizes})

    def factor(variables):
        dtype = s.pick(half, half, half, half, "int8", "uint8" if is_whole else "float32")
        tensor = s.input(capitals(variables), dtype=dtype)
        index = [
            s.pick(*[v] * 12, f"{v.upper()} - 1 - {v}", f"{v} // 2", s.read(v, f"below:{v.upper()}", "int32"))
            for v in variables
        ]
        return s.perhaps_adjusted(f"{s.dtype}({tensor.at(*index)})", 0.1)

    def term():
        factors = [factor(free.replace("j", "") + summed), factor(free.replace("i", "").replace("h", "") + summed)]
        scales = [s.number(2), s.number(-1), s.read(s.pick("i", "j", "k", "ij"))]
        return " * ".join(s.shuffled(factors + [s.pick(*scales)] * s.chance(0.3)))

    def step(total):
        guards = ["0 <= i + k - 3 < I", "k != 5", "(j + k) % 3", "i > 2", f"{s.read('ik')} > 0"]
        with s.block(f"if {s.pick(*guards)}" if s.chance(0.3) else ""):
            s.update(total, s.pick("+", "+", "-"), f"({term()} + {term()})" if s.chance(0.15) else term())
        if s.chance(0.15):
            s.update(total, "+", term())

    ends = [["min(i + 1, K)"], ["min(j, K)", "K"], ["K // 3", "K"]]
    accumulate(s, s.output(capitals(free)), free, summed, "+", step, **({"k": s.pick(*ends)} if s.chance(0.2) else {}))


def sweep(s):
    """Attention whose weights are powers of two, so that its sums are exact against any maximum."""
    half, s.dtype, heads = s.pick(*HALVES, "float32"), "float32", s.pick("", "h")
    s.sizes.update(H=2, I=s.pick(1, 3, 9, 17, 20), J=s.pick(8, 17, 33, 40), D=s.pick(3, 8, 16), E=s.pick(1, 5, 8, 17))
    query = s.read(heads + "id", "sparse", half)
    key, value = (
        s.read(s.some(heads, 0.7) + axes, values, half) for axes, values in (("jd", "sparse"), ("je", "small"))
    )
    ends = [["J"], ["min(i + 1, J)"], ["max(i - 5, 0)", "J"], [s.read(s.pick("i", heads), "below:J", "int32")]]
    keys = {"j": s.pick(*ends)}
    mask = s.pick("", "", "j <= i + 3", "(i + j) % 3", f"{s.read(s.pick('ij', 'j'))} > 0")
    is_infinite, is_kept = mask and s.chance(0.5), s.chance(0.6)
    guard = f"if {mask}" if mask and not is_infinite else ""
    change = s.pick("{}", "{}", "{} * 2.0", "min({}, 2.0)", "{} + " + s.read(s.pick("ij", "j"), "sparse"))

    def score():
        total = s.scalar(0)
        with s.nest("d"):
            s.update(total, "+", f"float32({query}) * float32({key})")
        return (
            f"({change.format(total)} if {mask} else float32(float('-inf')))"
            if is_infinite
            else f"({change.format(total)})"
        )

    result = s.output(capitals(heads + "ie")).at(*heads, "i", "e")
    with s.nest(heads + "i"):
        kept = s.temporary(["J"], here=True).at("j")
        top, mass = s.scalar(s.pick("float32(float('-inf'))", "float32(0)")), s.scalar(0)
        with s.nest("j", **keys), s.block(guard):
            s.line(f"{kept} = {score()}")
            s.update(top, s.pick("max", "max", ">"), kept)

        def weight():
            return s.pick(*["exp2({} - {})"] * 4, "max({} - {} + 4.0, 0.0)").format(kept if is_kept else score(), top)

        with s.nest("j", **keys), s.block(guard):
            s.update(mass, "+", weight())
        with s.nest("je", shuffle=keys["j"] == ["J"], **keys), s.block(guard):
            s.update(result, "+", s.pick("{}", f"float32({half}({{}}))").format(weight()) + f" * float32({value})")
        if s.chance(0.5):
            s.line(f"{s.output(capitals(heads + 'i')).at(*heads, 'i')} = {mass} + {top}")
        else:
            with s.nest("e"):
                s.line(f"{result} {s.pick('/', '-')}= {mass}")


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
