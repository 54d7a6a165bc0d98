"""Where the seed of each call that draws random numbers comes from."""

import operator
import random
import sys
from collections.abc import Iterable

import numpy as np

_own: random.Random | None = None


def seed(value: int | None) -> None:
    """Fixes the random numbers of every later call of a kernel.

    Until then, and after `seed(None)`, they follow PyTorch's generator for its tensors, and else `np.random.seed`.
    """
    global _own
    _own = None if value is None else random.Random(operator.index(value))


def draw_seed(arguments: Iterable[object]) -> int:
    if _own:
        return _own.getrandbits(63)
    torch = sys.modules.get("torch")
    if torch and any(isinstance(each, torch.Tensor) for each in arguments):
        return int(torch.empty((), dtype=torch.int64, device="cpu").random_())
    return int(np.random.randint(2**63, dtype=np.uint64))
