"""The kinds of kernel that the scheduler tries hardest on, each in many spellings.

A loop variable is a letter, and the size that it runs to is its capital.
"""

from sketch import HALVES, capitals, is_float, plus


def accumulate(s, target, free, summed, operator, step, **bounds):
    """Reduces into target[free] over the loops `summed`, then perhaps applies an epilogue.

    `step(accumulator)` writes the innermost statements. `bounds` may refer to loops that come earlier in free + summed.
    """
    element = target.at(*free)
    dtype, shuffle = target.dtype, not any(len(bound) > 1 or bound[0][0].islower() for bound in bounds.values())
    has_epilogue = s.chance(0.4)

    def epilogue(value):
        return s.mixture([value, s.read(s.some(free), dtype=dtype)][: s.pick(1, 2)], dtype) if has_epilogue else value

    form = s.pick("scalar", "scalar", "inside", "apart", "apart")
    if form == "apart":
        if operator not in "+-" or s.chance(0.5):
            with s.nest(free, shuffle, **bounds):
                s.line(f"{element} = {s.start_of(operator, dtype)}")
        with s.nest(free + summed, shuffle, **bounds):
            step(element)
        if has_epilogue:
            with s.nest(free, shuffle, **bounds):
                s.line(f"{element} = {epilogue(element)}")
        return
    with s.nest(free, shuffle, **bounds):
        start = s.read(s.some(free), dtype=dtype) if s.chance(0.2) else s.start_of(operator, dtype)
        if form == "scalar":
            total = s.scalar(0 if operator == "+" and s.chance(0.5) else start, dtype)
        else:
            total = element
            s.line(f"{element} = {start}")
        with s.nest(summed, shuffle, **bounds):
            step(total)
        if form == "scalar" or has_epilogue:
            s.line(f"{element} {s.pick('=', '=', '=', '+=')} {epilogue(total)}")


def operand(s, variables):
    """An element of an input: as it is, widened, or by way of a temporary that an earlier nest fills."""
    if s.chance(0.12):
        return f"{s.dtype}({s.read(variables, dtype=s.pick('int8', 'uint8', 'float16', 'bfloat16', 'float32'))})"
    value = s.read(variables)
    if s.chance(0.15):
        prepared = s.temporary(capitals(variables))
        with s.nest(variables):
            s.line(f"{prepared.at(*variables)} = {s.mixture([value, s.read(s.some(variables))])}")
        return prepared.at(*variables)
    return s.perhaps_adjusted(value, 0.1)


def contraction(s):
    free = s.pick("ij", "ij", "ij", "ij", "bij", "i", "j", "bi")
    summed = s.pick("k", "k", "k", "kl")
    s.choose_sizes(capitals(free + summed))
    left = operand(s, free.replace("j", "") + summed)
    right = operand(s, free.replace("i", "").replace(s.pick("b", "-"), "") + summed)
    operator, term = s.pick(
        *[("+", f"{left} * {right}")] * 6,
        ("-", f"{left} * {right}"),
        ("+", f"abs({left} - {right})"),
        ("+", f"({left} - {right}) * ({left} - {right})"),
        (s.pick("min", "max", "<", ">"), f"{left} + {right}"),
        ("+", s.mixture([left, right, s.read(s.some(free + summed))])),
    )
    bounds = {}
    if s.chance(0.25):
        inner = s.pick("k", free[-1]) if len(free) > 1 else "k"
        outer = s.pick(*free.replace(inner, ""))
        size = inner.upper()
        s.sizes[size] = s.sizes[outer.upper()]
        bounds[inner] = s.pick([outer], [f"{outer} + 1"], [outer, size], [f"{outer} + 1", size])
    second = s.output(capitals(free)) if s.chance(0.1) else None

    def step(total):
        s.update(total, operator, term)
        if second:
            s.update(second.at(*free), s.pick("+", "max"), s.combined(left, right))

    accumulate(s, s.output(capitals(free)), free, summed, operator, step, **bounds)


def window(s):
    """Convolution, depthwise convolution and pooling."""
    axes = s.pick("i", "ij", "ij")
    taps = "pq"[: len(axes)]
    outer, channel = s.pick(("f", "c"), ("f", "c"), ("bf", "c"), ("b", ""), ("", ""))
    width, stride, dilation = s.pick(2, 3, 3, 3, 5), s.pick(1, 1, 1, 2, 2, 3), s.pick(1, 1, 1, 2)
    padding = s.pick(0, 1, 1, width // 2)
    s.choose_sizes(capitals(outer + axes + channel), cost=width ** len(axes) / 2)
    s.sizes.update(dict.fromkeys(capitals(taps), width))
    reach = (width - 1) * dilation + 1 - stride - 2 * padding + s.pick(0, 0, stride - 1)
    extents = [plus(f"{stride} * {axis}".removeprefix("1 * "), reach) for axis in capitals(axes)]
    places = [
        plus(f"{stride} * {axis} + {dilation} * {tap}".replace("1 * ", ""), -padding)
        for axis, tap in zip(axes, taps, strict=True)
    ]
    leading = outer.replace("f", "") + channel
    image = s.input(capitals(leading) + extents)
    operator = "+" if channel else s.pick("+", "+", "max", ">")
    weight = f" * {s.read(outer[-1:] + channel + taps)}" if operator == "+" and (channel or s.chance(0.6)) else ""
    guard = s.pick("if", "if", "nested", "choice", "clamp", "outside") if padding else None

    def step(total):
        index = [s.scalar(place) for place in places] if s.chance(0.3) else places
        pairs = list(zip(index, extents, strict=True))
        tests = [s.pick(f"0 <= {at} < {size}", f"{at} >= 0 and {at} <= {size} - 1") for at, size in pairs]
        if guard == "clamp":
            index = [f"min(max({at}, 0), {size} - 1)" for at, size in pairs]
        value, test = image.at(*leading, *index), " and ".join(tests)
        if guard == "choice":
            value = f"({value} if {test} else {s.number(s.pick(0, 0, 1))})"
        if guard == "outside":
            test = "not (" + " or ".join(f"{at} < 0 or {at} >= {size}" for at, size in pairs) + ")"
        first = f"if {tests[0]}" if guard == "nested" else f"if {test}" if guard in ("if", "outside") else ""
        with s.block(first), s.block(f"if {tests[-1]}" if guard == "nested" else ""):
            s.update(total, operator, value + weight)

    bounds = {tap: [str(width)] for tap in taps} if s.chance(0.6) else {}
    accumulate(s, s.output(capitals(outer + axes)), outer + axes, channel + taps, operator, step, **bounds)


def reduction_operator(s):
    bitwise = () if is_float(s.dtype) else ("|", "^", "&")
    return s.pick("+", "+", "+", "-", "*", "min", "max", ">", "<", ">=", *bitwise)


def reduction(s):
    """One to three reductions in the same loops, over any axes."""
    variables = s.pick("i", "ij", "ij", "ijk")
    summed = s.some(variables) or variables[-1]
    free = "".join(variable for variable in variables if variable not in summed)
    operators = [reduction_operator(s) for _ in range(s.pick(1, 1, 2, 3))]
    s.choose_sizes(capitals(variables), cost=len(operators))
    shared = s.read(variables, s.pick("small", "wide", "wide", "special"))
    terms = [s.read(variables, "signs") if op == "*" else s.perhaps_adjusted(shared) for op in operators]
    guard = f"if {s.pick(f'{shared} > 0', f'{summed[0]} % 3 != 1', s.read(s.some(variables), dtype='bool'))}"
    guard = guard if s.chance(0.2) else ""
    if len(operators) == 1:

        def step(total):
            with s.block(guard):
                s.update(total, operators[0], terms[0])

        accumulate(s, s.output(capitals(free)), free, summed, operators[0], step)
        return
    with s.nest(free):
        totals = [s.scalar(s.start_of(operator)) for operator in operators]
        with s.nest(summed), s.block(guard):
            for total, operator, term in zip(totals, operators, terms, strict=True):
                s.update(total, operator, term)
        for total in totals:
            s.line(f"{s.output(capitals(free)).at(*free)} = {total}")


def argmax(s):
    free, summed = s.pick("", "i", "i", "ij"), s.pick("k", "k", "kl")
    s.choose_sizes(capitals(free + summed))
    value = s.read(free + summed, s.pick("small", "wide", "special", "special"))
    relation = s.pick(">", "<", ">=", "<=")
    recording = s.pick(*["{0} = {1}"] * 6, "{0} += {1}", "{0} = max({0}, {1} % 7)")
    places = [s.output(capitals(free), s.pick("int32", "int64", "uint8")).at(*free) for _ in summed]
    result = s.output(capitals(free)).at(*free)
    with s.nest(free):
        best = result if s.chance(0.25) else s.scalar(s.start_of(relation))
        found = places if s.chance(0.25) else [s.scalar(str(s.pick(0, -1))) for _ in summed]
        with s.nest(summed, **({"k": ["K - 1", -1, -1]} if s.chance(0.15) else {})):
            value = s.scalar(s.perhaps_adjusted(value)) if s.chance(0.4) else value
            with s.block(f"if {value} {relation} {best}"):
                for text in s.shuffled([f"{best} = {value}", *map(recording.format, found, summed)]):
                    s.line(text)
        for target, source in zip([result, *places], [best, *found], strict=True):
            if target != source:
                s.line(f"{target} = {source}")


def weight_of(s, value, peak):
    """Stands for exp(value - peak), in whole numbers."""
    if s.dtype in ("float32", "float64") and s.chance(0.7):
        return f"round(exp({value} - {peak} + 3.0))"
    return f"max({value} - {peak} + {s.number(4)}, {s.number(1)})"


def normalisation(s):
    """Softmax and its kin: passes over one axis, each of which needs a reduction from the one before."""
    free = s.pick("i", "i", "ij", "")
    s.choose_sizes(capitals(free + "k"), cost=3)
    value, result = s.read(free + "k"), s.output(capitals(free + "k")).at(*free, "k")
    is_apart = s.chance(0.3)

    def statistic(operator, term, first=None):
        total = s.temporary(capitals(free)).at(*free) if is_apart else s.scalar(s.start_of(operator))
        with s.nest(free * is_apart + "k"):
            if first:
                s.line(first)
            s.update(total, operator, term)
        return total

    with s.nest("" if is_apart else free):
        peak = statistic(s.pick("max", ">"), value)
        weight = weight_of(s, value, peak)
        row = free * is_apart + "k"
        kept = s.pick(None, result, s.temporary(capitals(row), here=not is_apart and s.chance(0.7)).at(*row))
        mass = statistic("+", kept or weight, kept and f"{kept} = {weight}")
        with s.nest(row):
            scaled = f"{kept or weight} / {mass}" if is_float(s.dtype) else f"{kept or weight} * {mass}"
            s.line(f"{result} = {s.pick(scaled, scaled, s.mixture([kept or weight, mass, s.read('k')]))}")


def attention(s):
    heads = s.pick("", "h")
    s.choose_sizes(capitals(heads + "id"), squared="I")
    s.sizes["J"] = s.sizes["I"]
    keys = {"j": [s.pick("J", "i + 1")]}
    query, key, value = s.read(heads + "id", "sparse"), s.read(heads + "jd"), s.read(heads + "jd")
    result = s.output(capitals(heads + "id")).at(*heads, "i", "d")
    with s.nest(heads + "i"):
        score = s.temporary(["J"], here=s.chance(0.7)).at("j")
        peak = s.scalar(s.start_of("max"))
        with s.nest("j", **keys):
            total = s.scalar(0)
            with s.nest("d"):
                s.update(total, "+", f"{query} * {key}")
            s.line(f"{score} = {total}")
            s.update(peak, s.pick("max", ">"), s.pick(total, score))
        mass = s.scalar(0)
        with s.nest("j", **keys):
            s.line(f"{score} = {weight_of(s, score, peak)}")
            s.update(mass, "+", score)
        with s.nest("jd", **keys):
            s.update(result, "+", f"{score} * {value}")
        with s.nest("d"):
            s.line(f"{result} {'/' if is_float(s.dtype) else '-'}= {mass}")


def chain(s):
    """Nests that pass values through temporaries, which may be shifted, reversed, reduced, reused or partly unset."""
    variables = s.pick("i", "ij", "ij", "ijk")
    stages = s.pick(2, 2, 3, 4)
    s.choose_sizes(capitals(variables), cost=stages)
    made = [(s.input(capitals(variables)), variables)]
    for stage in range(stages):
        margin = {variable: s.pick(0, 0, 0, 1, 2) for variable in variables}
        bounds = {v: [m, f"{v.upper()} - {m}"] for v, m in margin.items() if m}

        def element(tensor, axes, margin=margin):
            index = [plus(v, s.random.randint(-margin[v], margin[v])) for v in axes]
            if axes and s.chance(0.08):
                index[-1] = f"{axes[-1].upper()} - 1 - {axes[-1]}"
            return tensor.at(*(s.shuffled(index) if s.is_square and s.chance(0.2) else index))

        value = s.mixture([element(*made[-1]), *(element(*s.pick(*made)) for _ in range(s.pick(0, 1, 1, 2)))])
        axes = s.some(variables) if s.chance(0.2) else variables
        is_last = stage == stages - 1
        if not is_last and stage and s.chance(0.2):
            target, axes = s.pick(*made[1:])
        else:
            target = (s.output if is_last or s.chance(0.15) else s.temporary)(capitals(axes))
        with s.nest(variables, **bounds):
            if axes != variables or s.chance(0.1):
                s.update(target.at(*axes), s.pick("+", "+", "max"), value)
            else:
                s.line(f"{target.at(*axes)} = {value}")
        made.append((target, axes))


def stencil(s):
    """In place or between two grids, with any offsets, so with any dependence distances."""
    variables = s.pick("i", "ij", "ij", "ijk")
    steps = s.pick(0, 0, 2, 3)
    s.choose_sizes(capitals(variables), cost=steps + 1)
    reach = s.pick(1, 1, 2, 4, 9) if len(variables) < 3 else 1
    shape = [f"{size} + {2 * reach}" for size in capitals(variables)]
    grid = s.input(shape, is_written=True)
    other = grid if s.chance(0.5) else s.pick(s.temporary, s.output)(shape)
    bounds = {
        v: [f"{v.upper()} + {reach - 1}", reach - 1, -1] if s.chance(0.15) else [reach, f"{v.upper()} + {reach}"]
        for v in variables
    }

    def sweep(target, source, points):
        near = [source.at(*(plus(v, s.pick(0, 0, 1, -1, reach, -reach)) for v in variables)) for _ in range(points)]
        value = s.mixture(near)
        with s.nest(variables, **bounds):
            s.line(f"{target.at(*variables)} = {f'{value} % {s.number(11)}' if is_float(s.dtype) else value}")

    with s.block(f"for step in range({steps})" if steps else ""):
        sweep(other, grid, s.pick(1, 2, 3, 5))
        if other is not grid:
            sweep(grid, other, s.pick(1, 1, 3))


def substitution(s):
    columns = s.pick("", "j", "j")
    s.choose_sizes(capitals("i" + columns), cost=0.5, squared="I")
    if is_float(s.dtype) and s.sizes["I"] > 33:
        s.dtype = s.pick("int32", "int64")  # Solutions grow too fast to stay exact.
    matrix, x = s.input(["I", "I"], "sparse"), s.input(capitals("i" + columns), is_written=True)
    is_back, by_columns = s.chance(0.4), s.chance(0.3)
    rows = ["I - 1", -1, -1] if is_back else ["I"]
    others = ["i + 1", "I"] if is_back != by_columns else ["i"]
    here, there = x.at("i", *columns), x.at("k", *columns)
    outside = columns if s.chance(0.5) else ""
    inside = "" if outside else columns
    pivot = f" {'/' if is_float(s.dtype) else '*'} {s.input(['I'], 'signs').at('i')}" if s.chance(0.5) else ""
    with s.nest(outside + "i", i=rows):
        if by_columns:
            with s.nest(inside + "k", k=others):
                s.update(there, "-", f"{matrix.at('k', 'i')} * {here}")
        elif s.chance(0.5):
            with s.nest(inside):
                rest = s.scalar(s.pick(here, s.read("i" + columns)))
                with s.nest("k", k=others):
                    s.update(rest, "-", f"{matrix.at('i', 'k')} * {there}")
                s.line(f"{here} = {rest}{pivot}")
        else:
            with s.nest(inside + "k", k=others):
                s.update(here, "-", f"{matrix.at('i', 'k')} * {there}")
            with s.nest(inside):
                s.line(f"{here} = {here}{pivot}")


def elimination(s):
    """Looks like a contraction, but its operands are its result."""
    s.choose_sizes(["I"], squared="II")
    is_path = is_float(s.dtype) or s.chance(0.5)
    a = s.input(["I", "I"], "positive", is_written=True)
    rest = ["I"] if s.chance(0.5) else ["k + 1", "I"]
    with s.nest("kij", len(rest) == 1, k=["I"], i=rest, j=rest):
        operator, inner = ("min", "+") if is_path else ("-", "*")
        s.update(a.at("i", "j"), operator, f"{a.at('i', 'k')} {inner} {a.at('k', 'j')}")


def layout(s):
    variables = s.pick("ij", "ij", "ijk", "ijkl")
    s.choose_sizes(capitals(variables))
    form = s.pick("permute", "permute", "permute", "flatten", "split", "swap")
    if form == "swap":
        s.sizes["J"] = s.sizes["I"]
        a = s.input(capitals(variables), "wide", is_written=True)
        first, second = a.at(*variables), a.at("j", "i", *variables[2:])
        with s.nest(variables, False, j=s.pick(["i"], ["i + 1", "J"], ["J"])):
            s.line(f"{first}, {second} = " + s.pick(f"{second}, {first}", f"ordered({first}, {second})"))
        return
    dtype = s.any_dtype() if s.chance(0.2) else s.dtype
    value = s.perhaps_adjusted(s.read(variables, "wide"))
    value = value if dtype == s.dtype else f"{dtype}({value})"
    order = s.shuffled(variables)
    shape, index = capitals(order), list(order)
    if form == "flatten":
        inner = shape.pop()
        shape[-1], index[-2:] = f"{shape[-1]} * {inner}", [f"{index[-2]} * {inner} + {index[-1]}"]
    elif form == "split":
        block = s.pick(2, 3, 4, 8)
        shape[-1:] = [f"({shape[-1]} + {block - 1}) // {block}", block]
        index[-1:] = [f"{index[-1]} // {block}", f"{index[-1]} % {block}"]
    with s.nest(variables):
        s.line(f"{s.output(shape, dtype).at(*index)} = {value}")


def whole_rows(s):
    """Nests that walk the last axes of every tensor in order, so that their loops can be joined."""
    free, walked = s.pick("", "i", "i"), s.pick("kl", "kl", "jkl")
    s.choose_sizes(capitals(free + walked), cost=3)
    axes, s.share_permuted = free + walked, 0.05
    value = s.input(capitals(axes)).at(*axes)
    for _ in range(s.pick(1, 2, 3)):
        if s.chance(0.35):
            total = s.output(capitals(free)).at(*free)
            with s.nest(axes, shuffle=False):
                s.update(total, s.pick("+", "max"), value)
            value = f"min({value}, {total})"
        else:
            result = s.pick(s.output, s.temporary)(capitals(axes)).at(*axes)
            with s.nest(axes, shuffle=False):
                s.line(f"{result} {s.pick('=', '+=')} {s.adjusted(value)}")
            value = result
    with s.nest(axes, shuffle=False):
        s.line(f"{s.output(capitals(axes)).at(*axes)} = {value}")


def recurrence(s):
    lanes = s.pick("", "i", "i", "ij")
    s.choose_sizes(capitals(lanes + "k"))
    value, result = s.read(lanes + "k"), s.output(capitals(lanes + "k"))
    gate = s.read(s.some(lanes, 0.8) + "k", "sparse")
    distance, is_back = s.pick(1, 1, 1, 2, 3, 8), s.chance(0.3)

    def advanced(state):
        return s.pick(f"{state} + {value}", f"{gate} * {state} + {value}", f"max({state}, {value})")

    if s.chance(0.55):
        start = s.pick("bounds", "bounds", "else", "update")
        skipped = distance if start == "bounds" else 0
        now, earlier = (result.at(*lanes, plus("k", back if is_back else -back)) for back in (0, distance))
        if distance > 1 and s.chance(0.4):
            earlier = f"max({earlier}, {result.at(*lanes, plus('k', 1 if is_back else -1))})"
        with s.nest(lanes + "k", k=[f"K - {skipped + 1}", -1, -1] if is_back else [skipped, "K"]):
            if start == "update":
                s.line(f"{now} = {value}")
            started = f"if k < K - {distance}" if is_back else f"if k >= {distance}"
            with s.block("" if start == "bounds" else started):
                s.line(f"{now} += {earlier}" if start == "update" else f"{now} = {advanced(earlier)}")
            if start == "else":
                with s.block("else"):
                    s.line(f"{now} = {value}")
        return
    inside = s.some(lanes, 0.3)
    with s.nest([lane for lane in lanes if lane not in inside]):
        state = s.temporary(capitals(inside), here=s.chance(0.7)).at(*inside) if inside else s.scalar(0)
        delayed = s.scalar(1) if s.chance(0.2) else None
        with s.nest("k" + inside, k=["K - 1", -1, -1] if is_back else ["K"]):
            lines = [f"{state} = {advanced(state)}", f"{result.at(*lanes, 'k')} = {delayed or state}"]
            for text in s.shuffled(lines + [f"{delayed} = {state}"] * bool(delayed)):
                s.line(text)


def indirect(s):
    form = s.pick("gather", "bag", "scatter", "scatter", "histogram", "segments", "compact")
    lanes = s.pick("", "j", "j")
    s.choose_sizes(capitals("i" + lanes))
    s.sizes["V"] = s.pick(1, 2, 5, 16, 33, 100)
    limit = "V + 1" if s.chance(0.06) else "V"
    index_dtype = s.pick("int32", "int32", "int64", "int64", "uint8", "int16")
    place = s.read("i" + s.some(lanes, 0.4), f"below:{limit}", index_dtype)
    if form == "segments":
        ends = s.input(["V + 1"], s.pick("ascending:I + 1", "below:I + 1"), s.pick("int32", "int64"))
        term = f"{s.read('i')} * {s.input(['V', *capitals(lanes)]).at(place, *lanes)}"
        s.sizes["V"] = min(s.sizes["V"], 16)
        result = s.output(capitals("v" + lanes))
        span = [ends.at("v"), ends.at("v + 1")]
        accumulate(s, result, "v" + lanes, "i", "+", lambda total: s.update(total, "+", term), i=span)
    elif form == "compact":
        result, value = s.output(capitals("i" + lanes)), s.read("i" + lanes)
        with s.nest(lanes):
            count = s.scalar("0")
            with s.nest("i"), s.block(f"if {value} > 0"):
                s.line(f"{result.at(count, *lanes)} = {value}")
                s.line(f"{count} += 1")
    else:
        with s.nest("i" + lanes):
            place = s.scalar(place) if s.chance(0.3) else place
            if form in ("gather", "bag"):
                value = s.input(["V", *capitals(lanes)], "wide").at(place, *lanes)
                free = lanes if form == "bag" else "i" + lanes
                s.line(f"{s.output(capitals(free)).at(*free)} {'+=' if form == 'bag' else '='} {value}")
            elif form == "histogram":
                s.update(s.output(["V"]).at(place), "+", s.pick(s.number(1), s.read("i" + lanes)))
            elif s.chance(0.25):
                s.line(f"{s.output(['V', *capitals(lanes)]).at(place, *lanes)} = {s.read('i' + lanes, 'wide')}")
            else:
                target = s.output(["V", *capitals(lanes)]).at(place, *lanes)
                s.update(target, s.pick("+", "+", "max", "<"), s.read("i" + lanes))


def half_sum(s):
    """Sums too large for a half type, so that it shows where they are rounded."""
    s.dtype, s.rounds_halves, s.has_hints = s.pick(*HALVES), True, True
    free, summed = s.pick("", "i", "ij"), s.pick("k", "kl")
    s.choose_sizes(capitals(free + summed))
    term = f"{s.read(free[:1] + summed, 'positive')} * {s.read(free[1:] + summed, 'positive')}"
    result = s.declare("output_tensor", capitals(free), None).at(*free)
    if s.chance(0.5):
        with s.nest(free + summed):
            s.update(result, "+", term)
        return
    with s.nest(free):
        total = s.scalar(2048) if s.chance(0.5) else result
        if total == result:
            s.line(f"{result} = 2048.0")
        with s.nest(summed):
            if s.chance(0.2):
                s.line(f"{total} = {term} + {total} + 1.0")
            else:
                s.update(total, s.pick("+", "-"), term)
        s.line(f"{result} = {total}")


def number_rules(s):
    """One operator at a time, on extreme values, in a loop that can be vectorised."""
    s.dtype = dtype = s.pick(s.any_dtype(), s.pick("int8", "uint8", "int16", "uint32", "uint64", *HALVES))
    s.sizes["I"] = s.pick(19, 40, 67, 131)
    x, y = s.read("i", "any"), s.read("i", s.pick("any", "positive"))
    other = s.any_dtype()
    z = s.read("i", "any", other)
    same = [f"-{x}", f"abs({x})", f"sign({x})", f"min({x}, {y})", f"max({x}, {y})", f"{dtype}({z})", f"{x} or {y}"]
    tests = [f"{x} {s.pick('<', '<=', '==', '!=', '>')} {s.pick(y, z, 'i - 9')}", f"not {x}", f"{x} < {y} <= {z}"]
    if is_float(dtype):
        same += [f"{name}({x})" for name in ("floor", "ceil", "trunc", "round", "sqrt")]
        same += [f"{x} {operator} {y}" for operator in ("/", "//", "%")]
        tests += [f"{name}({x})" for name in ("isnan", "isinf", "isfinite")]
    else:
        same += [f"{x} {operator} {s.pick(y, y, 'i', '3')}" for operator in ("+", "-", "*", "&", "|", "^", "<<", ">>")]
        same += [f"{x} {operator} {s.pick(f'({y} | 1)', '7', '8', '(i + 1 | 1)')}" for operator in ("//", "%")]
        same += [f"~{x}", f"popcount({x})", f"ceil_div({x}, {y} | 1)", f"{x} ** ({y} & 7)"]
    with s.nest("i"):
        for _ in range(s.pick(1, 3, 5)):
            is_test = s.chance(0.25)
            result = s.declare("output_tensor", ["I"], "bool" if is_test else dtype)
            s.line(f"{result.at('i')} = {s.pick(*(tests if is_test else same))}")
