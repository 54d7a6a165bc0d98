"""Loops that end when the data say so, in lanes and skimmed, against Python running the same text."""

import random

import hybrid
import numpy as np
import pytest
from plain_python import assert_same, body, integers, reals

# Each is the body of a loop over i, with x = a[i] and n = 0 before it, and y[i] = x + n after it.
WHILES = {
    "newton": "while abs(x * x - a[i]) > 1e-9:\n    x = (x + a[i] / x) / 2\n    n += 1",
    "search": """
        high = len(a)
        while n < high:
            middle = (n + high) // 2
            if table[middle] < x:
                n = middle + 1
            else:
                high = middle
    """,
    "divisor": "n, m = at[i], 360\nwhile m:\n    n, m = m, n % m",
    "past the first rounds": "while n < 5 * at[i]:\n    n += 1",
    "under a branch": "if at[i] % 3:\n    while x < 50:\n        x *= 1.5",
    "nested": """
        while x < 20:
            m = 0
            while m * m < x:
                m += 1
            x += m
            n += m
    """,
    "jumps": """
        while n < 30:
            n += 1
            if at[i] % n == 1:
                continue
            if n * x > 25:
                break
            x += 0.25
        else:
            x = -x
    """,
    "writes": "while n < at[i] % 4:\n    rows[i, n] = x\n    n += 1",
    "guarded index": "while at[i] + n < len(a) and table[at[i] + n] < x:\n    n += 1",
    "long break": """
        if at[i] % 2:
            for t in range(1 << 50):
                n += 1
                if n > at[i]:
                    break
    """,
}


def follow(text, schedule, *arguments):
    names = {"np": np, "serial": range}
    exec(text, names)
    expected = [np.copy(each) for each in arguments]
    want = names["k"](*expected)
    kernel = hybrid.from_source(text).with_schedule(schedule)
    for each in kernel, kernel._with(dynamic=True):
        given = [np.copy(each) for each in arguments]
        assert_same((each(*given), *given), (want, *expected))


@pytest.mark.parametrize("schedule", ["vectorize i 4", "vectorize i 32\njam i 2"])
@pytest.mark.parametrize("name", WHILES)
def test_lanes_leave_a_loop_each_in_its_time(name, schedule):
    inner = body("", WHILES[name]).partition("\n")[2]
    loop = f"y = np.empty_like(a)\nfor i in range(len(a)):\n    x, n = a[i], 0\n{inner}    y[i] = x + n\nreturn y"
    a = np.abs(reals(77)) + 0.1
    follow(body("a, table, at, rows", loop), schedule, a, np.sort(a), integers(77, 77), np.zeros((77, 4)))


COUNTING = [
    "while i < len(x):\n    x[i] *= 2\n    i += 1",
    "while len(x) - 2 >= i:\n    i += 3\n    x[i - 3] = i",
    "i = len(x) - 1\nwhile i >= n:\n    x[0] += x[i]\n    i -= 2",
    "while n > i:\n    i = i + 4",
    "while i < len(x) and x[i] < 1 and i != 9:\n    i += 1",
    "m = n | 2**63 - 1\nwhile i <= m:\n    if i * i > n:\n        break\n    i += 1\nelse:\n    i = -1",
    "while i < len(x):\n    x[i] += 1\n    i += 2\n    if x[i - 2] > 2:\n        return -i",
    "while i < 20:\n    j = i\n    while j > 0:\n        x[j] += x[j - 1] / 4\n        j -= 1\n    i += 1",
]
NOT_COUNTING = [
    "while i < n:\n    n -= 1\n    i += 1",
    "while i < len(x):\n    if x[i] > 0:\n        x[i] -= 1\n        continue\n    i += 1",
    "while x[i] < 9 and i < 20:\n    i += 1",
    "while i < 20:\n    i += 1\n    if x[i] > 0:\n        i += 1",
    "while i < n < 9:\n    i -= 1\n    if i < -5:\n        break",
    "while i < 9 or i < n:\n    i += 1",
]


@pytest.mark.parametrize("loop", COUNTING + NOT_COUNTING)
def test_a_while_that_counts_is_a_for(loop):
    text = body("x, ends", f"i, n = int(ends[0]), int(ends[1])\n{loop}\nreturn i")
    x, names = reals(30), {}
    exec(text, names)
    kernel = hybrid.from_source(text)
    assert ("hybrid.endless" in kernel.ir(x, np.array([0, 0]))) == (loop in NOT_COUNTING)
    for ends in np.array([[0, 7], [3, 3], [5, 28], [20, 2]]):
        got, want = x.copy(), x.copy()
        assert_same((kernel(got, ends), got), (names["k"](want, ends), want))


def test_a_while_that_counts_takes_threads_and_lanes():
    text = body("x", "i = 0\nwhile i < len(x):\n    x[i] *= 2\n    i += 1")
    (loop,) = hybrid.from_source(text).explain(np.ones(1 << 20)).loops
    assert loop.vectorized and loop.parallel


HALVING = body("a", "for i in range(len(a)):\n    x = a[i]\n    while x > 1:\n        x /= 2\n    a[i] = x")


def test_the_planner_puts_lanes_and_threads_around_a_while():
    outer, inner = hybrid.from_source(HALVING).explain(np.ones(100_000)).loops
    assert outer.vectorized and outer.parallel and not inner.vectorized


def test_a_lane_that_leaves_the_array_is_an_error():
    loop = "for i in range(len(a)):\n    n = i\n    while a[n] > 0:\n        n += 1\n    y[i] = n"
    kernel = hybrid.from_source(body("a, y", loop)).with_schedule("vectorize i 8")
    with pytest.raises(IndexError, match="index 20 "):
        kernel(np.where(np.arange(20) == 17, -1.0, 1.0), np.zeros(20))


def test_lanes_draw_the_numbers_that_a_plain_loop_does():
    loop = "for i in range(len(y)):\n    while y[i] > 0.1:\n        y[i] = np.random.random()\nreturn y"
    kernel = hybrid.from_source("import numpy as np\n" + body("y, random_seed", loop))
    plain, wide = (kernel.with_schedule(text)(np.ones(45), 3) for text in ("normalise\nend", "vectorize i 16"))
    assert plain.tolist() == wide.tolist() and len(set(plain)) == 45 and plain.max() <= 0.1


def test_a_check_under_a_branch_leaves_the_loop_parallel():
    kernel = hybrid.from_source(body("x, y", "for i in range(len(x)):\n    if x[i] > 0:\n        y[i + 1] = x[i]"))
    x, y = reals(200_000), np.zeros(200_000)
    x[-1] = 0
    assert kernel.explain(x, y).loops[0].parallel
    kernel(x, y)
    assert y[1:].tolist() == np.maximum(x[:-1], 0).tolist()
    x[-1] = 1
    with pytest.raises(IndexError, match="index 200000 "):
        kernel(x, y)


CONDITIONS = [
    "x[j] > 1.5",
    "x[j] > top",
    "x[j] > best[3]",
    "x[len(x) - 1 - j] < -1.5",
    "j + 3 < len(x) and x[j + 3] > 1",
    "at[j] == count",
    "x[j] > -1.5",
    "at[j] and 100 // at[j] > 20",
    "x[j] > 1.7 or best[at[j] % 4] > 2",
    "count < 5 and x[j] < -1",
]
ACTIONS = [
    "top = x[j]",
    "best[count % 4] = x[j]\ncount += 1",
    "x[min(j + 1, len(x) - 1)] = 2",
    "count = j\nbreak",
    "return top, -j",
    "while top < x[j]:\n    top += 0.25",
    "top = top / 2 + x[j]\ncontinue",
]


def random_search(chooser):
    lines = []
    for _ in range(chooser.choice([1, 1, 2, 3])):
        word = chooser.choice(["if", "elif"]) if lines else "if"
        lines += [
            f"{word} {chooser.choice(CONDITIONS)}:",
            *("    " + line for line in chooser.choice(ACTIONS).split("\n")),
        ]
    loop = "".join(f"    {line}\n" for line in lines)
    return body("x, at, best", f"top, count = 0.0, 0\nfor j in serial(len(x)):\n{loop}return top, count")


def test_random_searches_give_the_same_when_skimmed():
    skimmed = 0
    for seed in range(24):
        chooser = random.Random(seed)
        text, length = random_search(chooser), chooser.choice([3, 8, 32, 64])
        schedule = f"normalise\nskim j {length}\nvectorize j_test {chooser.choice([4, 32])}"
        try:
            follow(text, schedule, reals(203), integers(50, 203), np.zeros(4))
            skimmed += 1
        except ValueError as error:
            assert "cannot apply 'skim" in str(error), text
    assert skimmed >= 12


def test_a_skimmed_search_faults_only_if_it_gets_that_far():
    kernel = hybrid.from_source(body("x, n", "for j in range(n[0]):\n    if x[j] < 0:\n        return j\nreturn -1"))
    x, n = np.ones(1000), np.array([1001])
    assert "skim j" in kernel.schedule(x, n)
    with pytest.raises(IndexError, match="index 1000 "):
        kernel(x, n)
    x[-1] = -1
    assert kernel(x, n) == 999
