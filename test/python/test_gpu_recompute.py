"""`recompute` on random nests that scatter, keep rows and run in strips. Whole numbers make every order exact."""

import random
import re

import gpu
import numpy as np
from test_gpu_products import kernel, whole

OUTER = {
    "plain": ["for i in range(12):"],
    "strips": ["for t in range(0, 12, 5):", "for i in range(t, min(t + 5, 12)):"],
    "whole strips": ["for t in range(3):", "for u in range(4):", "i = 4 * t + u"],
    "too few strips": ["for t in range(2):", "for i in range(5 * t, min(5 * t + 5, 12)):"],
    "strips with gaps": ["for t in range(0, 12, 5):", "for i in range(t, min(t + 3, 12)):"],
    "loaded": ["for i in range(min(n[h], 12)):"],
}
KEYS = ("12", "i + 1", "i", "i, 12", "max(i - 3, 0), i + 1", "1, 12, 2", "min(n[i], 12)", "i // 4 * 4, i // 4 * 4 + 4")
PLANES = ("h", "h // 2", "0", "1", "3 - h", "h % 2")
PLACES = ("j", "j", "j", "i", "i", "i + j", "11 + i - j", "j // 2", "2 * j", "j + 12", "5")
TERMS = ("s[j]", "s[j] - top", "s[j] * total", "max(s[j], 0.0)", "total", "s[j] + s[0]")
TESTS = ("True", "True", "True", "j != 3", "i + j < 14", "s[j] > 0.0", "s[j] == top", "h != 1", "j == n[i]", "i == j")


def random_source(seed):
    pick = random.Random(seed).choice
    keys = pick(KEYS)
    row = [
        "s = allocate((12,), float32)",
        "top = -99.0",
        "total = 0.0",
        f"for j in range({keys}):",
        "    for d in range(9):",
        f"        s[j] += q[h, i, d] * k[{pick(PLANES)}, j, d]",
        pick(["    top = max(top, s[j])", "    if s[j] > top: top = s[j]"]),
        "    total += s[j]",
    ]
    if pick([0, 0, 1]):
        row.append(f"s[{pick(['0', 'i', 'i // 2'])}] {pick(['=', '+='])} top")
    for _ in range(pick([1, 2, 3])):
        row += [
            f"for j in range({pick([keys, keys, pick(KEYS)])}):",
            f"    if {pick(TESTS)}:",
            "        for d in range(9):",
        ]
        target = f"{pick('yz')}[{pick(PLANES)}, {pick(PLACES)}, d]"
        row.append(
            f"            {target} {pick(['+='] * 6 + ['-=', '='])} ({pick(TERMS)}) * {pick('qk')}[h, {pick('ij')}, d]"
        )
    lines, depth = ["y = output_tensor((4, 24, 9), float32)", "z = output_tensor((4, 24, 9), float32)"], 0
    for line in ["for h in range(4):", *pick(list(OUTER.values()))]:
        lines.append("    " * depth + line)
        depth += line.endswith(":")
    lines += ["    " * depth + line for line in row]
    if pick([0, 1]):  # A later nest uses what the first has left.
        lines[1] = lines[1].replace("output_tensor", "allocate")
        lines += ["w = output_tensor((4, 24, 9), float32)", f"for h, i, e, d in grid((4, {pick([5, 12, 24])}, 9, 9)):"]
        lines += [
            f"    w[h, i, e] += {pick('yz')}[{pick(PLANES)}, i, d] * {pick(['q[h, e, d]', 'z[h, e, d]'])}",
            "return y, w",
        ]
    return "\n".join(lines if "return" in lines[-1] else [*lines, "return y, z"])


def refusal(f, steps, arguments):
    try:
        f.with_schedule("\n".join([*steps, "end"])).schedule(*arguments, target="cuda")
    except ValueError as error:
        return str(error).splitlines()[0]
    return ""


def check(seed):
    """Gives the reason if the step refuses."""
    source = random_source(seed)
    f = kernel("q, k, n", source)
    q, k = whole(4, 12, 9, dtype=np.float32, low=-2, high=3), whole(4, 12, 9, dtype=np.float32, low=-1, high=2)
    arguments = q, k, (np.arange(12) * 5 % 14).astype(np.int32)
    steps = ["normalise"]
    nests = re.findall(r"h:[\d.]+", refusal(f, [*steps, "launch h"], arguments)) or ["h"]
    if nests == ["h"] and not refusal(f, [*steps, "hoist-checks h"], arguments):
        steps.append("hoist-checks h")
    for last in reversed(nests):  # A loop that has been cut into groups is two of that name.
        step = f"recompute {nests[0]} {last}"
        if "in the same block" not in (why := refusal(f, [*steps, step], arguments)):
            break
    if why:
        return why
    steps.append(step)
    results = gpu.run(f.with_schedule("\n".join(steps)), *arguments)
    for got, right in zip(results, kernel("q, k, n", source, math="exact")(*arguments), strict=True):
        np.testing.assert_array_equal(got, right, err_msg=source)
    return ""


def test_random_nests():
    reasons = [check(seed) for seed in range(5000, 5023)]
    assert reasons.count("") >= 5, reasons
