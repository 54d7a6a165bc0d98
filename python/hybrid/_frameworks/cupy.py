"""CuPy's arrays: a call runs on their device and its current stream."""

from typing import Any

import cupy

from hybrid._dtypes import numpy_dtype
from hybrid._operator import CUDA, Arguments, Memory, Operator, tensors_in, with_dtype_names


class _CupyMemory(Memory):
    is_numpy = False

    def __init__(self, device: int) -> None:
        self.device = (CUDA, device)
        self.scratch = lambda count: cupy.empty(count, cupy.uint8)

    def stream(self) -> int:
        return int(cupy.cuda.get_current_stream().ptr)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return cupy.empty(shape, numpy_dtype(dtype))

    def contiguous(self, tensor: Any) -> Any:
        return tensor if tensor.flags.c_contiguous else tensor.copy(order="C")

    def to_numpy(self, tensor: Any) -> Any:
        return tensor.get()

    def from_numpy(self, array: Any) -> Any:
        return cupy.asarray(array)

    def store(self, tensor: Any, array: Any) -> Any:
        if self.differs(tensor, array):
            tensor[...] = self.from_numpy(array)
        return tensor


def memory_of(tensor: Any) -> Memory:
    return _CupyMemory(tensor.device.id)


def call(operator: Operator, args: Arguments) -> Any:
    devices = {f"cuda:{each.device.id}" if isinstance(each, cupy.ndarray) else "cpu" for each in tensors_in(args)}
    if len(devices) > 1:
        raise ValueError(f"'{operator._title()}' was given tensors on different devices: {', '.join(sorted(devices))}")
    with tensors_in(args)[0].device as device:
        return operator._execute(with_dtype_names(args), _CupyMemory(device.id))
