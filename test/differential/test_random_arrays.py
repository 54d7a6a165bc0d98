"""The first seeds of arrays.py."""

import pytest
from arrays import judge, make_program


@pytest.mark.parametrize("seed", range(16))
def test_a_random_function_on_arrays(seed):
    program = make_program(seed)
    assert judge(program, on_gpu=seed in (0, 2)) is None, program.text
