"""Early exits, whole arrays, complex numbers and the rarer functions on a GPU."""

import gpu
import hybrid
import pytest
from plain_python import assert_same, body, complexes, reals

CASES = {
    "while": """
        for i in range(len(x)):
            root = 1.0
            while abs(root * root - abs(x[i, 0])) > 1e-9:
                root = (root + abs(x[i, 0]) / root) / 2
            x[i, 1] = root
    """,
    "break": """
        first = np.full(len(x), -1)
        for i, row in enumerate(x):
            for j, value in enumerate(row):
                if value > 1:
                    first[i] = j
                    break
        return first
    """,
    "arrays": """
        x[1:] += x[:-1]
        y = np.exp(x - x.max(axis=1, keepdims=True))
        return y.T @ y / y.sum()
    """,
    "swaps": """
        a, b = x.copy(), x * 2
        for _ in range(len(x) // 10):
            b[1:] = a[:-1] + 1
            a, b = b, a
        return a
    """,
    "complex": "return np.exp(z) * x[:, 0] + abs(z)",
    "functions": "for row in x:\n    row[0] = math.lgamma(row[1]) + math.gamma(row[2]) + np.arcsinh(row[3])",
}


@pytest.mark.parametrize("name", CASES)
def test_it_gives_what_the_cpu_gives(name):
    kernel = hybrid.from_source(body("x, z", CASES[name]))
    x, z = reals(37, 5), complexes(37)
    on_device = x.copy()
    assert_same(gpu.run(kernel, on_device, z), kernel(x, z))
    assert_same(on_device, x)
