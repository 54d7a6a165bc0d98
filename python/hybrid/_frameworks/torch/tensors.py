"""Real tensors: their types, devices and memory."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from hybrid._dtypes import ML_DTYPES, dtype_name, numpy_dtype
from hybrid._operator import (
    CPU,
    CUDA,
    Arguments,
    Memory,
    Operator,
    TensorType,
    map_tensors,
    tensors_in,
)

PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)
_NOTHING = contextlib.nullcontext()


@functools.cache
def _dtype_name(dtype: torch.dtype) -> str:
    return dtype_name(dtype) or str(dtype).removeprefix("torch.")


def _device(device: torch.device) -> tuple[int, int]:
    return (CUDA, device.index or 0) if device.type == "cuda" else CPU


def type_of(tensor: torch.Tensor) -> TensorType:
    return TensorType(tuple(tensor.shape), _dtype_name(tensor.dtype), _device(tensor.device))


@functools.lru_cache(1024)
def _maker(shape: tuple[int, ...], dtype: str, gpu: torch.device | None) -> Callable[[], torch.Tensor]:
    """On a CPU it is the function that Inductor's code allocates with, which takes half the time of `torch.empty`."""
    if gpu:
        return functools.partial(torch.empty, shape, dtype=getattr(torch, dtype), device=gpu)
    strides = tuple(torch._prims_common.make_contiguous_strides_for(shape))
    return functools.partial(torch._C._dynamo.guards._empty_strided_cpu, shape, strides, getattr(torch, dtype))


class TorchMemory(Memory):
    is_numpy = False

    def __init__(self, place: torch.device) -> None:
        self.place = place
        self.device = _device(place)
        self._gpu = None if place.type == "cpu" else place
        self.scratch = functools.partial(torch.empty, dtype=torch.uint8, device=place) if self._gpu else None

    def stream(self) -> int:
        if self.device is not CPU:
            return int(torch._C._cuda_getCurrentRawStream(self.device[1]))
        torch.get_num_threads()  # A thread learns of set_num_threads only when PyTorch first runs on it.
        return 0

    def is_deterministic(self) -> bool:
        return self.device is not CPU and torch.are_deterministic_algorithms_enabled()

    def type_of(self, tensor: Any) -> TensorType:
        return type_of(tensor)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return _maker(shape, dtype, self._gpu)()

    def touch(self, tensor: Any) -> None:
        if tensor.is_inference() and not torch.is_inference_mode_enabled():
            raise RuntimeError("an inference tensor cannot be written outside inference mode; pass a clone")
        torch.autograd.graph.increment_version(tensor)

    def contiguous(self, tensor: Any) -> Any:
        return tensor.contiguous().resolve_conj()

    def copy(self, tensor: Any) -> Any:
        return tensor.clone(memory_format=torch.contiguous_format)

    def to_numpy(self, tensor: Any) -> Any:
        copy = tensor.detach().to("cpu", copy=True)
        if (name := str(copy.dtype).removeprefix("torch.")) in ML_DTYPES:
            return copy.view(torch.int16 if copy.itemsize == 2 else torch.int8).numpy().view(numpy_dtype(name))
        return copy.resolve_conj().numpy()

    def from_numpy(self, array: Any) -> Any:
        return share(np.array(array, array.dtype.newbyteorder("="), order="C")).to(self.place)

    def store(self, tensor: Any, array: Any) -> Any:
        return tensor.copy_(self.from_numpy(array)) if self.differs(tensor, array) else tensor


class GivenOutputs(TorchMemory):
    """Hands out the tensors that a graph has allocated for the outputs."""

    def __init__(self, place: torch.device, outputs: Sequence[torch.Tensor]) -> None:
        super().__init__(place)
        self._outputs = list(outputs)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        fits = self._outputs and self._outputs[0].is_contiguous()
        if fits and type_of(self._outputs[0]) == TensorType(shape, dtype, self.device):
            return self._outputs.pop(0)
        return super().empty(shape, dtype)


memory_on = functools.cache(TorchMemory)
HOST = memory_on(torch.device("cpu"))


def memory_of(tensor: torch.Tensor) -> Memory:
    return memory_on(tensor.device)


def read_sizes(tensor: torch.Tensor) -> list[int] | None:
    if torch._C._is_tracing() or torch._subclasses.fake_tensor.is_fake(tensor):
        return None
    try:
        return [int(each) for each in tensor]
    except RuntimeError:  # It is batched, or has no memory.
        return None


def share(array: Any) -> torch.Tensor:
    if array.dtype.name in ML_DTYPES:
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)


def place_of(operator: Operator, tensors: Sequence[torch.Tensor]) -> torch.device:
    place = tensors[0].device if tensors else HOST.place
    for tensor in tensors:
        if tensor.device != place:
            raise ValueError(f"'{operator._title()}' was given tensors on different devices: {place}, {tensor.device}")
        if tensor.layout != torch.strided or tensor.is_nested:
            raise TypeError(f"'{operator._title()}' takes dense tensors, but was given a sparse or nested one")
    if place.type not in ("cpu", "cuda", "meta"):
        raise ValueError(f"'{operator._title()}' cannot run on the device {place}")
    return place


def using(place: torch.device) -> Any:
    return torch.cuda.device(place) if place.type == "cuda" else _NOTHING


def profiled(title: str) -> Any:
    return torch._C._profiler._RecordFunctionFast(title) if torch.autograd.profiler._is_profiler_enabled else _NOTHING


def under_autocast(operator: Operator, args: Arguments) -> Arguments:
    """Autocast narrows some tensors and not others. They are widened again for an operator that cannot take that."""
    tensors = tensors_in(args) if torch._C._is_any_autocast_enabled() else []
    kind = tensors[0].device.type if tensors else None
    half = torch.get_autocast_dtype(kind) if kind in ("cpu", "cuda") and torch.is_autocast_enabled(kind) else None
    if all(each.dtype != half for each in tensors) or operator._takes_halves(map_tensors(type_of, args)):
        return args
    widened = map_tensors(lambda each: each.float() if each.dtype == half else each, args)
    written = operator._outline(map_tensors(type_of, widened)).written
    return args if any(tensors[position].dtype == half for position in written) else widened


def is_watched() -> bool:
    """Whether a tracer or a mode must see the call as an operator."""
    return bool(
        torch._C._len_torch_dispatch_stack() or torch._C._is_torch_function_mode_enabled() or torch._C._is_tracing()
    )


def is_transformed() -> bool:
    return bool(torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0)


def are_real(tensors: Sequence[torch.Tensor]) -> bool:
    """Whether their memory holds their elements."""
    return all(
        type(each) in PLAIN_TENSORS and torch._C._has_storage(each) and not each.is_meta and not _is_lazy(each)
        for each in tensors
    )


def _is_lazy(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor())
