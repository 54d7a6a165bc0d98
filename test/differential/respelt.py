"""Families that the scheduler must renumber or rearrange before they look like those of patterns.py."""

from patterns import accumulate
from sketch import capitals, plus


def overlap(s):
    """Transposed convolution: each input adds to a window of the output."""
    axes = s.pick("i", "i", "ij")
    taps = "pq"[: len(axes)]
    outer, channel = s.pick(("f", "c"), ("bf", "c"), ("b", ""), ("", ""))
    width, stride, dilation = s.pick(2, 3, 3, 4, 5), s.pick(1, 1, 2, 2, 3), s.pick(1, 1, 1, 2, -1)
    s.choose_sizes(capitals(outer + axes + channel), cost=width ** len(axes))
    s.sizes.update(dict.fromkeys(capitals(taps), width))
    reach = (width - 1) * abs(dilation)
    cropped = s.pick(0, 0, 1)
    extents = [plus(f"{stride} * {axis}", reach - cropped) for axis in capitals(axes)]
    offset = (reach if dilation < 0 else 0) - cropped
    places = [plus(f"{stride} * {axis} + {dilation} * {tap}", offset) for axis, tap in zip(axes, taps, strict=True)]
    target = s.output(capitals(outer) + extents)
    source = s.read(outer.replace("f", "") + channel + axes)
    weight = s.read(outer[-1:] + channel + taps)
    bounds = {tap: [str(width)] for tap in taps} if s.chance(0.7) else {}
    early = s.chance(0.3)
    with s.nest(outer + channel + axes + ("" if early else taps), **bounds):
        value = s.scalar(source) if early else source
        guard = "if " + " and ".join(f"{place} >= 0" for place in places) if cropped else ""
        with s.nest(taps if early else "", **bounds), s.block(guard):
            s.update(target.at(*outer, *places), s.pick("+", "+", "-", "max"), f"{value} * {weight}")


def clamped_window(s):
    """Pooling whose loops run over the window itself, cut off at the borders."""
    outer = s.pick("", "b")
    width, stride, padding = s.pick(2, 3, 5, 9), s.pick(1, 2, 3), s.pick(0, 1, 2)
    s.choose_sizes(capitals(outer + "i"), cost=width)
    extent = f"{stride} * I"
    image = s.input([*capitals(outer), extent])
    start = plus(f"{stride} * i", -padding)
    bounds = [f"max({start}, 0)" if padding else start, f"min({extent}, {plus(start, width)})"]
    target, operator = s.output(capitals(outer + "i")), s.pick("+", "max", ">")
    with s.nest(outer + "i"):
        total = s.scalar(s.start_of(operator))
        with s.loop("r", *bounds):
            s.update(total, operator, s.perhaps_adjusted(image.at(*outer, "r")))
        s.line(f"{target.at(*outer, 'i')} = {total}")


def divided(s):
    """Indices with quotients and remainders: flattened loops, resampling and periodic borders."""
    s.choose_sizes(["I", "J"])
    divisor, kind = s.pick(2, 2, 3, 4, 8), s.pick("flat", "up", "down", "periodic")
    target = s.output(["I", "J"])
    if kind == "flat":
        with s.loop("e", s.pick("I * J", "I * J", "I * J - 1")):
            s.line(f"{target.at('e // J', 'e % J')} = {s.perhaps_adjusted(s.input(['J', 'I']).at('e % J', 'e // J'))}")
        return
    source = s.input(["I", "J"])
    with s.nest("ij"):
        if kind == "up":
            s.line(
                f"{target.at('i', 'j')} = {source.at(s.pick('i', 'i // 2'), f'(j + {s.pick(0, 0, 1)}) // {divisor}')}"
            )
        elif kind == "down":
            s.update(target.at(s.pick("i", "i // 2"), f"j // {divisor}"), s.pick("+", "max"), source.at("i", "j"))
        else:
            reads = [source.at(f"({plus('i', s.pick(0, 1, -1))}) % I", f"({plus('j', by)}) % J") for by in (1, -2)]
            s.line(f"{target.at('i', 'j')} = {s.combined(*reads)}")


def search(s):
    """The place of the best element, found by comparing with the element at the best place so far."""
    outer = s.pick("", "i", "i")
    s.choose_sizes(capitals(outer + "j"))
    data, places = s.input(capitals(outer + "j")), s.output(capitals(outer), "int64")
    dtype = s.pick("int", "int", "int32", "int64")
    with s.nest(outer):
        best = s.scalar(f"{dtype}({s.pick('0', '0', 'J - 1', 'J // 2')})")
        with s.loop("j", *s.pick(["J"], ["1", "J"], ["J - 1", "-1", "-1"])):
            sides = s.shuffled([data.at(*outer, "j"), data.at(*outer, best)])
            with s.block(f"if {sides[0]} {s.pick('<', '>', '<=', '>=')} {sides[1]}"):
                s.line(f"{best} = {dtype}(j)")
        s.line(f"{places.at(*outer)} = int64({best})")


def recurrent_layer(s):
    """A recurrence over a batch, each step of which is a contraction."""
    s.choose_sizes(["B", "T", "J"], squared="J")
    weights, states = s.input(["J", "J"], "sparse"), s.output(["B", "T", "J"])
    given = s.read("btj")
    with s.loop("b", "B"):
        state = s.temporary(["J"], here=True)
        with s.loop("t", "T"):

            def step(total):
                s.update(total, "+", f"{state.at('k')} * {weights.at('j', 'k')}")

            sums = s.temporary(["J"], here=True)
            accumulate(s, sums, "j", "k", "+", step, k=["J"])
            with s.loop("j", "J"):
                s.line(f"{state.at('j')} = clamp({sums.at('j')} + {given}, {s.number(0)}, {s.number(3)})")
                s.line(f"{states.at('b', 't', 'j')} = {state.at('j')}")


def weighted_rows(s):
    """Attention in one pass: a weight is computed, and at once multiplies a row. It may depend on the sum so far."""
    outer = s.pick("", "i", "i")
    s.choose_sizes(capitals(outer + "jd"), cost=2)
    result = s.output(capitals(outer + "d"))
    with s.nest(outer):
        mass = s.scalar(0)
        with s.nest("j", j=[s.pick("J", "J", "min(i + 1, J)" if outer else "J")]):
            weight = s.scalar(s.read(outer + "j"))
            if s.chance(0.6):
                with s.nest("d"):
                    s.update(weight, "+", f"{s.read(outer + 'd', 'sparse')} * {s.read('jd')}")
            if s.chance(0.2):
                s.update(weight, "min", s.pick(mass, result.at(*outer, 0)))
            s.update(mass, s.pick("+", "max"), weight)
            with s.nest("d"):
                s.update(result.at(*outer, "d"), s.pick("+", "+", "max"), f"{weight} * {s.read('jd', 'sparse')}")
        s.line(f"{s.output(capitals(outer)).at(*outer)} = {mass}")
