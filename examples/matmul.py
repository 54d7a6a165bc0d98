"""A matrix product as three plain loops. Run it with Python, or hand it to `hybrid run`, `explain` or `build`."""

import hybrid
import numpy as np
from hybrid.lang import output_tensor


@hybrid.kernel
def matmul(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


if __name__ == "__main__":
    a, b = np.random.default_rng(0).random((2, 512, 512), dtype=np.float32)
    np.testing.assert_allclose(matmul(a, b), a @ b, rtol=1e-4)
    print(matmul.explain(a, b))
    print("The result matches NumPy's.")
