"""Models' operators give right answers on the CPU, under the schedules that they get at full size."""

import hybrid
import pytest
from model_cases import CASES, check, transformations


@pytest.mark.parametrize("name", CASES)
def test_operator_on_the_cpu(name):
    case, remarks = CASES[name], hybrid.Kernel._remarks
    assert transformations(name, case.cpu, remarks) >= transformations(name, case.full, remarks) > set()
    check(name, case.cpu, lambda kernel, *arguments: kernel._with(threads=3)(*arguments))
