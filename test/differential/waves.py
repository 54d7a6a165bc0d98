"""Loops whose iterations depend on their neighbours, or do unless the data says otherwise."""

from sketch import capitals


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
