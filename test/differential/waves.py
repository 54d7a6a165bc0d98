"""Loops whose iterations depend on their neighbours, or do unless the data says otherwise; and narrow products."""

from patterns import accumulate
from sketch import capitals, plus


def ragged(s):
    """Each iteration of `v` writes a range that is loaded. The ranges may overlap, or leave the tensor."""
    lanes = s.pick("", "", "j")
    s.choose_sizes(capitals("i" + lanes))
    s.sizes["V"] = s.pick(1, 2, 5, 8, 16)
    dtype = s.pick("int32", "int64")
    ends = s.input(["V + 1"], s.pick(*["ascending:I + 1"] * 4, "below:I + 1", "ascending:I + 3"), dtype)
    start, stop = ends.at("v"), ends.at("v + 1")
    result, form = s.output(capitals("i" + lanes)), s.pick("range", "range", "offset", "backwards", "counter")
    counter = s.scalar(f"{dtype}(0)") if form == "counter" else None
    with s.loop("v", *s.pick(["V"], ["V"], ["V - 1", -1, -1])):
        state = s.scalar(s.read("v"))
        span, place = {
            "range": ([start, stop], "i"),
            "offset": ([f"{stop} - {start}"], f"{start} + i"),
            "backwards": ([f"{stop} - 1", f"{start} - 1", -1], "i"),
            "counter": ([f"{stop} - {start}"], f"{counter} + i"),
        }[form]
        with s.nest("i" + lanes, i=span):
            value = s.combined(state, s.input(capitals("i" + lanes)).at(place, *lanes))
            if s.chance(0.3):
                s.update(state, "max", value)
            s.line(f"{result.at(place, *lanes)} {s.pick('=', '=', '+=')} {value}")
            if form == "range" and s.chance(0.4):
                with s.block(f"if {s.pick(f'i > {start}', f'i != {start}', 'i > 0')}"):
                    s.update(result.at("i", *lanes), "max", result.at("i - 1", *lanes))
        if counter:
            s.line(f"{counter} += {s.pick(f'{stop} - {start}', f'{stop} - {start}', 1)}")


def time_steps(s):
    """Several sweeps over grids in each step, with borders that are set between them."""
    variables = s.pick("i", "ij", "ij", "ijk")
    s.sizes["T"] = s.pick(2, 3, 5, 9)
    s.choose_sizes(capitals(variables), cost=s.sizes["T"])
    shape = [f"{size} + 4" for size in capitals(variables)]
    s.share_permuted = s.pick(0, 0, 0, 0.3)
    grids = [s.input(shape, is_written=True) for _ in range(s.pick(1, 2, 2, 2, 3))]
    with s.loop("t", "T"):
        for number in range(s.pick(len(grids), len(grids), 2, 3)):
            target = grids[number % len(grids)]
            if s.chance(0.3):
                with s.nest(variables[1:]):
                    row, inward = s.pick((1, 2), ("I + 2", "I + 1"), (1, "I + 1"))
                    s.line(
                        f"{target.at(row, *variables[1:])} = {s.pick(s.read('t'), target.at(inward, *variables[1:]))}"
                    )
            others = [grid for grid in grids if grid is not target or s.chance(0.1)] or grids
            near = [s.pick(*others).at(*(plus(v, s.pick(0, 0, 1, -1, 2, -2)) for v in variables)) for _ in range(3)]
            value = s.mixture(near + [target.at(*variables)] * s.chance(0.4))
            with s.nest(variables, s.chance(0.2), **{v: [s.pick(2, 2, 3), f"{v.upper()} + 2"] for v in variables}):
                s.line(f"{target.at(*variables)} = {value} % {s.number(11)}")


def factorisation(s):
    """LU and Cholesky in each loop order. Integers wrap, so any matrix will do."""
    s.choose_sizes(["I"], cost=0.3, squared="II")
    s.dtype = s.pick("int32", "int64", "uint32")
    a, is_symmetric = s.input(["I", "I"], is_written=True), s.chance(0.4)

    def product(row, column):
        return f"{a.at(row, 'k')} * {a.at(column, 'k') if is_symmetric else a.at('k', column)}"

    def finish(row, column, terms, pivot):
        total = s.scalar(a.at(row, column)) if s.chance(0.5) else a.at(row, column)
        with s.loop("k", terms):
            s.update(total, "-", product(row, column))
        s.line(f"{a.at(row, column)} = {total} ^ {pivot}")

    form = s.pick("right", "rows", "columns")
    with s.loop("k" if form == "right" else "i", "I"):
        if form == "right":
            with s.loop("i", "k + 1", "I"):
                factor = s.scalar(f"{a.at('i', 'k')} ^ {a.at('k', 'k')}")
                if s.chance(0.7):
                    s.line(f"{a.at('i', 'k')} = {factor}")
                with s.loop("j", s.pick("k + 1", "k + 1", "k"), "i + 1" if is_symmetric else "I"):
                    s.update(a.at("i", "j"), "-", s.pick(product("i", "j"), f"{factor} * {a.at('k', 'j')}"))
            return
        here = ("i", "j") if form == "rows" else ("j", "i")
        if form == "rows" or not is_symmetric:
            with s.loop("j", "i"):
                finish(*here, "j", a.at("j", "j"))
        with s.loop("j", "i", "i + 1" if is_symmetric and form == "rows" else "I"):
            finish(*here, "i", 3)


def narrow_product(s):
    """Sums of products that fit a CPU's dot products, or only just do not."""
    s.dtype = s.pick("float32", "int32", "int32", "int64")
    narrow = ["bfloat16"] * 4 + ["int8"] if s.dtype == "float32" else ["int8", "int8", "uint8", "int16", "uint16"]
    free, summed = s.pick("i", "ij", "ij"), s.pick("k", "k", "lk")
    s.choose_sizes(capitals(free + summed))
    values = "small" if s.dtype == "float32" else "any"

    def term():
        factors = [s.read(free.replace(other, "") + summed, values, s.pick(*narrow)) for other in "ji"]
        return " * ".join(s.perhaps_adjusted(f"{s.dtype}({factor})", 0.15) for factor in factors)

    terms = " + ".join(term() for _ in range(s.pick(1, 1, 1, 2)))
    bounds = {"k": s.pick(["min(i + 1, K)"], ["min(i, K)", "K"])} if s.chance(0.2) else {}
    accumulate(
        s,
        s.output(capitals(free)),
        free,
        summed,
        "+",
        lambda total: s.update(total, s.pick("+", "+", "-"), terms),
        **bounds,
    )
