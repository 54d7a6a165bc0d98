"""Families whose loops carry a state that is not one operation: last writes, `elif`, scans and running maxima."""

from numerics import along, positive_sketch
from sketch import capitals, is_float


def data(s, variables):
    """Often with NaN and infinities, or with the extremes of an integer."""
    return s.read(variables, s.pick("small", "small", "wide", "sparse", "special" if is_float(s.dtype) else "any"))


def place_for(s, outer, dtype=None, start=None):
    """Somewhere to keep a state, and the line that saves it after the loops."""
    element = s.output(capitals(outer), dtype).at(*outer)
    if s.chance(0.4):
        if start is not None:
            s.line(f"{element} = {start}")
        return element, "pass"
    scalar = s.scalar(start if start is not None else element, dtype)
    return scalar, f"{element} = {scalar}"


def overwritten(s):
    """Flags and other elements that are stored to and never read, perhaps beside a true reduction."""
    outer, inner = s.pick("", "", "i"), s.pick("j", "j", "jk")
    s.choose_sizes(capitals(outer + inner))
    value = data(s, outer + inner)
    choices = [s.number(1), s.number(1), s.number(2), value, s.adjusted(value), f"{s.dtype}({inner[0]} % 100)"]
    with s.nest(outer):
        (first, save_first), (second, save_second) = place_for(s, outer), place_for(s, outer)
        with s.nest(inner):
            with s.block(s.pick(*[f"if {value} {s.pick('>', '==', '<')} {s.number(s.pick(1, 3))}"] * 5, "")):
                s.line(f"{first} = {s.pick(*choices)}")
                if s.chance(0.3):
                    s.line(f"{second} = {s.pick(*choices)}")
            if s.chance(0.4):
                with s.block(f"if {data(s, inner)} == {s.number(2)}"):
                    s.line(f"{s.pick(first, second)} = {s.pick(*choices)}")
            if s.chance(0.3):
                s.update(second, s.pick("+", "max", ">"), value)
        s.line(save_first)
        s.line(save_second)


def extremes(s):
    """Two extremes under `if` and `elif`, from any start, on data that may only fall or rise."""
    outer, inner = s.pick("", "", "i"), s.pick("j", "j", "jk")
    s.choose_sizes(capitals(outer + inner))
    element, step = data(s, outer + inner), f"{s.dtype}(min({inner[-1]}, {s.pick(5, 20, 100)}))"
    first, second = s.shuffled([s.pick("<", "<", "<="), s.pick(">", ">", ">=")])
    tests = [first, first if s.chance(0.1) else second]
    odd_starts = [f"{s.dtype}(float('nan'))"] * is_float(s.dtype) + [f"{s.dtype}(2)"]
    with s.nest(outer):
        bests = [place_for(s, outer, start=s.pick(*[s.start_of(test)] * 5, *odd_starts)) for test in tests]
        places = [place_for(s, outer, "int64") for _ in range(s.pick(0, 0, 1, 2))]
        with s.nest(inner):
            value = s.scalar(s.pick(element, element, step, f"{s.dtype}(100) - {step}"))
            for arm, (test, (best, _)) in enumerate(zip(tests, bests, strict=True)):
                with s.block(f"{'elif' if arm else 'if'} {value} {test} {best}"):
                    s.line(f"{best} = {value}")
                    if arm < len(places):
                        s.line(f"{places[arm][0]} = int64({inner[-1]})")
        for _, save in bests + places:
            s.line(save)


def advance(s, state, value, variables):
    gate, restarts = s.read(variables, "sparse"), f"{s.read(variables)} == {s.number(1)}"
    kind = s.pick("combined", "combined", "combined", "linear", "restarted", "filled")
    if kind == "combined":
        with s.block(f"if {restarts}" if s.chance(0.2) else ""):
            s.update(state, s.pick("+", "+", "-", "max", "min", ">", "<=", *"^|*" * (not is_float(s.dtype))), value)
    elif kind == "linear":
        forms = ("{g} * {h} + {x}", "{x} - {h} * {g}", "({h} + {x}) * {g}", "{x} - {h}", "{h} + {g} * ({x} - {h})")
        s.line(f"{state} = {s.pick(*forms).format(g=gate, h=state, x=value)}")
    elif kind == "restarted" and s.chance(0.5):
        s.line(f"{state} = {value} if {restarts} else {state} + {value}")
    else:
        with s.block(f"if {restarts}"):
            s.line(f"{state} = {s.pick(value, s.number(0))}")
        if kind == "restarted":
            s.update(state, s.pick("+", "+", "max"), value)


def prefixes(s):
    """Scans of one or two states, whose prefixes are stored before or after each update."""
    outer = s.pick("", "", "", "i")
    s.choose_sizes(capitals(outer + "j"))
    value, result = data(s, outer + "j"), s.output(capitals(outer + "j")).at(*outer, "j")
    with s.nest(outer):
        states = [place_for(s, outer) for _ in range(s.pick(1, 1, 2))]
        names = [name for name, _ in states]
        with s.loop("j", *s.pick(["J"], ["J"], ["1", "J"], ["J - 1", "-1", "-1"])):
            is_early = s.chance(0.25)
            if is_early:
                s.line(f"{result} = {s.mixture(names)}")
            for name in names:
                advance(s, name, s.pick(*[value] * 8, result, names[0]), outer + "j")
            if not is_early:
                s.line(f"{result} = {s.mixture(names)}")
        for _, save in states:
            s.line(save)


def each_sum(s, sums, form):
    for total, factor, row in sums:
        with s.nest(row):
            s.line(form.format(sum=total, factor=factor))


def raise_top(s, top, score, sums, decay):
    """One step of an online softmax. One in ten is not quite that, and must be left as it is."""
    spelling = s.pick("max", "choice", "if", "else")
    old = s.pick(*[top] * 9, f"({top} - 1.0)")
    if spelling in ("max", "choice"):
        new = s.scalar(f"max({top}, {score})" if spelling == "max" else f"{score} if {score} > {top} else {top}")
        fade, weight = s.scalar(f"{decay}({old} - {new})"), s.scalar(f"{decay}({score} - {new})")
        s.line(f"{top} = {new}")
        if s.chance(0.6):
            each_sum(s, sums, f"{{sum}} = {{sum}} * {fade} + {weight}{{factor}}")
        else:
            each_sum(s, sums, f"{{sum}} *= {fade}")
            each_sum(s, sums, f"{{sum}} += {weight}{{factor}}")
        return
    with s.block(s.pick(f"if {score} > {top}", f"if {top} <= {score}")):
        fade = s.scalar(f"{decay}({old} - {score})")
        each_sum(s, sums, f"{{sum}} = {fade} * {{sum}}" + (" + 1.0{factor}" if spelling == "else" else ""))
        s.line(f"{top} = {score}")
    with s.block("else" if spelling == "else" else ""):
        weight = s.scalar(f"{decay}({score} - {top})")
        each_sum(s, sums, f"{{sum}} += {weight}{{factor}}")


def scaled_sums(s):
    """Sums and rows scaled by a maximum, running or found first, on scores that are huge or masked."""
    free, row, decay = s.pick("", "i", "i"), s.pick("", "d"), s.pick("exp", "exp", "exp2")
    positive_sketch(s, free + "k" + row)
    logit, worth = s.read(free + "k", "logits"), s.read("k" + row, "sizes")
    guard = s.pick("", "", f"if {s.read('k', 'sizes')} > {s.pick(0.5, 1.9)}", f"if {logit} > float('-inf')")
    least = "-3e38" if s.dtype == "float32" else "-1e308"
    with s.nest(free):
        start = s.pick(least, "0.0", "float('-inf')", "float('-inf')")
        top = s.scalar(f"{s.dtype}({start})")
        total, weighted = s.scalar(s.pick(0, 0, 1)), s.temporary(capitals(row), here=True).at(*row)
        sums = [(total, "", ""), (weighted, f" * {worth}", row)]
        if s.chance(0.7):
            with s.nest("k"), s.block(guard):
                raise_top(s, top, s.scalar(s.pick(logit, f"{logit} * 0.5", f"{logit} + sqrt(2.0 * k)")), sums, decay)
        else:
            score = s.temporary(["K"], here=True).at("k")
            with s.nest("k"):
                s.line(f"{score} = {logit} * 0.5")
                with s.block(guard):
                    s.update(top, s.pick("max", ">"), score)
            with s.nest("k"), s.block(guard):
                each_sum(s, sums, f"{{sum}} += {decay}({score} - {top}){{factor}}")
        s.line(f"{s.output(capitals(free)).at(*free)} = {total}")
        with s.nest(row):
            s.line(f"{s.output(capitals(free + row)).at(*free, *row)} = {weighted}")


def smoothing(s):
    """Linear recurrences on inexact numbers, in several spellings, with gates that grow, vanish or are 0."""
    positive_sketch(s, "k")
    gate, value = along(s, "k", "gates"), s.pick(along(s, "k", "late"), s.read("k", "sizes"))
    state, result = s.scalar(f"{s.dtype}({s.pick('0.0', '0.0', '1e30', '1e-30')})"), s.output(["K"]).at("k")
    forms = ("{g} * {h} + {x}", "({h} + {x}) * {g}", "fma({g}, {h}, {x})", "{h} / (1.0 + {g}) + {x}", "{h} + {x}")
    with s.nest("k"):
        s.line(f"{state} = {s.pick(*forms).format(g=gate, h=state, x=value)}")
        s.line(f"{result} = {state}")


# For the kind of case that is judged by closeness, with their weights.
INEXACT = {scaled_sums: 6, smoothing: 2}
