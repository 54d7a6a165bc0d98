"""Random functions full of overlapping slices, aliased views, swapped buffers and early exits, against CPython.

With two numbers as arguments, it runs that range of seeds.
"""

import random
import sys

import numpy as np
import pytest
from plain_python import body, check

NAMES = "abuv"  # Each is a vector of n integers, and may share memory with any other.
WHOLE_VIEWS = ["{}", "{}[::-1]", "{}[:]"]
SHORTER_VIEWS = ["{}[1:]", "{}[:-1]", "{}[:0:-1]", "{}[-2::-1]"]


class Writer(random.Random):
    def view(self, forms):
        lines = ["m[0]", "m[:, 1]", "m.T[2]", "m[n - 1]"]
        return self.choice(forms).format(self.choice([*NAMES, self.choice(lines)]))

    def number(self):
        whole = self.view(WHOLE_VIEWS)
        return self.choice(["s", "3", f"{whole}[1]", f"{whole}.sum() % 11", f"{whole}.argmax()", f"{whole} @ b % 7"])

    def array(self, forms):
        x, y = self.view(forms), self.view(forms)
        return self.choice(
            [
                x,
                f"{x}.copy()",
                f"({x} + {y}) % 19",
                f"{x} - ({self.number()})",
                f"np.where({x} > {y}, {x}, s)",
                f"np.cumsum({x}) % 23",
                f"a[{x} % n]",
            ]
        )

    def simple(self):
        forms = self.choice([WHOLE_VIEWS, SHORTER_VIEWS])
        first, second = self.sample(NAMES, 2)
        return self.choice(
            [
                f"{self.view(forms)}[:] = {self.array(forms)}",
                f"{self.view(forms)}[:] += {self.array(forms)}",
                f"{first} += {self.array(WHOLE_VIEWS)}",
                f"{first} = {self.array(WHOLE_VIEWS)}",
                f"{first}, {second} = {second}, {first}",
                f"{first}[0], {second}[1] = {second}[1], {self.number()}",
                f"{first}[{second} % 2 == 0] = {self.number()}",
                f"np.add({self.view(forms)}, {self.view(forms)}, out={self.view(forms)})",
                f"s = {self.number()}",
                f"m += {self.choice(['m.T', 'm[0]', 'm[:, :1]', first])}",
            ]
        )

    def block(self, depth, is_in_loop):
        lines = []
        for _ in range(self.randint(2, 4) if depth else self.randint(3, 6)):
            kind, condition = self.random(), f"({self.number()}) % 2"
            if depth < 2 and kind < 0.25:
                turn = f"turn{depth}"
                head = self.choice(
                    [
                        [f"if {condition}:"],
                        [f"for step{depth} in range(n - 2):"],
                        [f"{turn} = 0", f"while {turn} < 3:", f"    {turn} += 1"],
                    ]
                )
                lines += head + [f"    {line}" for line in self.block(depth + 1, is_in_loop or "if " not in head[0])]
            elif is_in_loop and kind > 0.9:
                lines += [f"if {condition}:", "    " + self.choice(["break", "continue"])]
            else:
                lines.append(self.simple())
        return lines


def run(seed):
    start = ["n, s = len(a), a[0]", "u, v = a + b, b[::-1]"]
    text = body("a, b, m", "\n".join([*start, *Writer(seed).block(0, False), "return u * 1, v * 1, s"]))
    values = np.random.default_rng(seed).integers(0, 20, (7, 5))
    check(text, values[0].copy(), values[1].copy(), values[2:].copy(), ways=("dynamic" if seed % 2 else "compiled",))


@pytest.mark.parametrize("seed", range(20))
def test_a_random_function(seed):
    run(seed)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            run(seed)
        except Exception as error:
            print(f"seed {seed}: {error!r}", flush=True)
