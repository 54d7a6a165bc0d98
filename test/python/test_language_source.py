"""Source as users save it, text that is not Python, and the limits."""

import subprocess
import threading

import hybrid
import numpy as np
import pytest


def first(source, name=None):
    """What a kernel stores in the first element of its only argument."""
    a = np.ones(4)
    hybrid.from_source(source, name)(a)
    return a[0]


def kernel_of(body):
    return "def k(a):\n" + "".join(f" {line}\n" for line in body.split("\n"))


@pytest.mark.parametrize(
    "source",
    [
        "def k(a):\r\n    a[0] = 3\r\n",
        "def k(a):\r    a[0] = 3",
        "\ufeffdef k(a):\n\tif a[0]:\n\t\ta[0] = 3\n",
        "\f\ndef k(a):\n\f    a[0] = 3\n  # a comment at another depth\n",
        "    def k(a):\n        a[0] = 3\n",
        "def k(a): pass; a[0] = \\\n  (1 +  # one\n\n2);\n",
        "def k(输入):\n    '''文档'''\n    结果 = 3  # 注释\n    输入[0] = 结果\n",
        "def k(a):\n    \u00b5 = 1\n    \ufb01x = 2\n    \uff41[0] = \u03bc + fix\n",
        "def k[T](a: 'list[T]', /, *, n: int = 3) -> None:\n    x: float\n    y: T = n\n    a[0] = y\n",
        "def k(a):\n    a[0] = 0x_1 + 0o1 + 0B1 + 0_0 + 1_0e-1 - .5 - 5.E-1 if 1else 0\n",
        "def k(a):\n    a[0] = cast(3, 'flo' \"\\x61t\" r'''64''')\n",
        "def k(a):\n    match = 1\n    type = 2\n    a[0] = match + type\n",
    ],
)
def test_spellings(source):
    assert first(source) == 3


@pytest.mark.parametrize(
    "host",
    [
        "print(f'{x!r:>{width}.{digits}} {{}} {y = } {d['key']} {f'{'a' f'{1}'}'} \\N{BULLET}')",
        "text = f'''{\n  x  # a comment with } and '\n}''' rf'\\{x}' t'{x:%H:%M}'",
        "data = b'\\'' Rb'\\\"' '''\ndef k(a): a[0] = 9\n'''",
        "@a.b(c)[d]\nclass C[T](B, metaclass=M):\n    x: int = 1\n    async def f(self, *a, **k):\n        await x",
        "match x, y:\n    case {'a': [1, *r]} | C(z=1) if r: pass\n    case _:\n        pass",
        "try:\n    import a.b as c\nexcept* (A, B) as e:\n    raise X from e\nelse:\n    pass\nfinally:\n    del x, y",
        "with (open(a) as f, open(b) as g):\n    v = [i async for i in f if (j := i)], {**a, 1: 2}, {*s}, x[1:, ...]",
        "type Pair[T] = tuple[T, T]\nf = lambda x, *a, y=1: (yield x) @ -1j\nwhile not x is not y not in z: break",
        "from . import (a, b as c,)\nfrom ...d.e import *\nglobal x\nfor x, *y in 1, 2: continue\nelse: pass",
    ],
)
def test_host_code_is_skipped(host):
    assert first(f"def k(a):\n    a[0] = 3\n{host}\n", "k") == 3


def test_the_files_constants_are_read_as_python_would_leave_them():
    source = """
import math as m
from numpy import float64 as wide, pi
N = 2
N += 1
ROWS, (COLUMNS, SCALE) = N * 2, [m.ceil(2.5), 10 ** -1]
N = 100
grid = make_plot()

def outer():
    SCALE = 0.5
    def k(a, extra=ROWS):
        for at in grid((COLUMNS,)):
            a[0] += wide(N + extra) * SCALE + int(pi)

if __name__ == "__main__":
    N = 7
"""
    assert first(source, "k") == 1 + 3 * (106 * 0.5 + 3)


@pytest.mark.parametrize(
    "host", ["N = 1\nif x:\n    N = 2", "N = [1]\nN[0] = 2", "for N in (1, 2): pass", "N = load()", "from x import N"]
)
def test_a_value_that_needs_the_host_code_is_refused(host):
    with pytest.raises(ValueError, match="'N' is computed by host code"):
        first(f"{host}\ndef k(a):\n    a[0] = N")


@pytest.mark.parametrize(("coding", "name"), [("gbk", "输入"), ("latin-1", "entrée"), ("shift_jis", "入力")])
def test_coding_lines(tmp_path, coding, name):
    text = f"#!/usr/bin/python\r\n# -*- coding: {coding} -*-\r\ndef k(a):\r\n    a[0] = {name}\r\n"
    (tmp_path / "k.py").write_bytes(text.encode(coding))
    command = ["hybrid-translate", "--import-hybrid", "k.py", "--signature", "float32[1]"]
    assert (
        f"k.py:4:12: error: unknown name '{name}'"
        in subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False).stderr
    )


@pytest.mark.parametrize(
    ("body", "line", "column", "words"),
    [
        ("x = 1 +", 2, 9, "expected an expression"),
        ("x = (1,\n2", 2, 6, "'(' was never closed"),
        ("x = (1]", 2, 8, "does not match"),
        ("x = 1)", 2, 7, "unmatched"),
        ("x = f(1 2)", 2, 10, "expected ',' or ')'"),
        ("x = 'text", 2, 6, "unterminated string"),
        ("x = f'{y'", 2, 10, "unterminated string"),
        ("x = f'}'", 2, 8, "single '}'"),
        ("x = 1\n  y = 2", 3, 4, "unexpected indent"),
        ("if x:\n    y = 1\n  y = 2", 4, 4, "unindent"),
        ("if x:\n\ty = 1\n       y = 2", 4, 9, "tabs and spaces"),
        ("if x:\ny = 1", 3, 2, "expected an indented block"),
        ("if x\n  pass", 2, 6, "expected ':'"),
        ("输入 = max(1\uff0c2)", 2, 12, "did you mean ','"),
        ("x = $", 2, 6, "invalid character '$'"),
        ("x = 1 \\ 2", 2, 8, "backslash"),
        ("x = 012", 2, 6, "cannot start with 0"),
        ("x = 2x", 2, 6, "invalid number"),
        ("x + 1 = 2", 2, 2, "cannot assign"),
        ("x, y += 1", 2, 2, "cannot be the target"),
        ("f(x=1, 2)", 2, 9, "follows keyword"),
        ("def f(x, x): pass", 2, 11, "duplicate parameter"),
        ("x = '\0'", 2, 7, "null bytes"),
    ],
)
def test_syntax_errors(body, line, column, words):
    with pytest.raises(SyntaxError) as caught:
        first(kernel_of(body))
    assert (caught.value.lineno, caught.value.offset) == (line, column)
    assert words in caught.value.msg


def nested_ifs(depth):
    return "".join(" " * level + "if a[1] > 0:\n" for level in range(depth)) + " " * depth + "a[0] = 3"


DOUBLING = "def f0(x): pass\n" + "".join(f"def f{n + 1}(x): f{n}(x); f{n}(x)\n" for n in range(40))
PAST_A_LIMIT = {
    "source": (kernel_of("pass") + "#" * (16 << 20), "16 MiB"),
    "brackets": (kernel_of("a[0] = " + "(" * 101 + "1" + ")" * 101), "limit of 100"),
    "blocks": (kernel_of(nested_ifs(100)), "limit of 100"),
    "operators": (kernel_of("a[0] = 1" + " + 1" * 10_001), "10,000 operators"),
    "signs": (kernel_of("a[0] = " + "-" * 100_000 + "1"), "too deeply"),
    "subscripts": (kernel_of("a" + "[:]" * 100_000), "too deeply"),
    "unrolling": (kernel_of("for i in const_range(1 << 60): pass"), "100,000 statements"),
    "inlining": (DOUBLING + kernel_of("f40(a)"), "100,000 statements|too deeply"),
    "tuples": (kernel_of("t = ()\nfor i in const_range(99): t = (t, t)"), "100,000 items"),
    "elif": (kernel_of("if a[0]: pass\n" + "elif a[0]: pass\n" * 301), "limit of 300|too deeply"),
}


def on_a_small_stack(function):
    outcome = []

    def run():
        try:
            outcome.append(function())
        except ValueError as error:
            outcome.append(error)

    previous = threading.stack_size(256 << 10)
    thread = threading.Thread(target=run)
    thread.start()
    threading.stack_size(previous)
    thread.join()
    if isinstance(outcome[0], ValueError):
        raise outcome[0]
    return outcome[0]


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_limits_are_refused_on_a_small_stack(limit):
    source, words = PAST_A_LIMIT[limit]
    with pytest.raises(ValueError, match=words):
        on_a_small_stack(lambda: first(source))


@pytest.mark.parametrize(
    "body", ["a[0] = " + "(" * 100 + "3" + ")" * 100, nested_ifs(99), "a[0] = 3" + " + 0" * 10_000], ids="(:+"
)
def test_what_is_within_the_limits_compiles(body):
    assert first(kernel_of(body)) == 3


@pytest.mark.parametrize(("start", "link"), [("0.0", "x{} = x{}"), ("False", "if x{1}: x{0} = True")])
def test_a_long_chain_of_scalars_is_typed_in_a_few_passes(start, link):
    count = 500
    lines = [f"x{n} = {start}" for n in range(count + 1)] + ["for i in range(4):"]
    lines += [" " + link.format(n, n + 1) for n in range(count)] + [f" x{count} = a[i]"]
    text = hybrid.from_source(kernel_of("\n".join(lines))).ir(np.ones(4, np.float32))
    assert text.count("hybrid.allocate") == count + 1
    assert "f64" not in text
