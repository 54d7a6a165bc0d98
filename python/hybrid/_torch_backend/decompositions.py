"""The operators that PyTorch is to spell out in terms of simpler ones."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import get_decompositions

aten = torch.ops.aten

# Only those that leave nothing but elementwise operators, reductions, views and products. Others would be slower so.
_NAMES = """
    _log_softmax _log_softmax_backward_data _native_batch_norm_legit_functional _native_batch_norm_legit_no_training
    _safe_softmax _softmax _softmax_backward_data addcdiv addcmul addmm baddbmm binary_cross_entropy_with_logits celu
    clamp clamp_max clamp_min elu elu_backward gelu gelu_backward glu hardsigmoid hardsigmoid_backward hardswish
    hardswish_backward hardtanh hardtanh_backward huber_loss huber_loss_backward leaky_relu leaky_relu_backward lerp
    masked_fill mish mish_backward mse_loss mse_loss_backward native_batch_norm_backward native_dropout_backward
    native_group_norm native_group_norm_backward native_layer_norm native_layer_norm_backward rsub sigmoid_backward silu
    silu_backward softplus softplus_backward tanh_backward threshold threshold_backward
"""


def _variance_and_mean(
    x: torch.Tensor, dim: Sequence[int] | None = None, *, correction: float | None = None, keepdim: bool = False
) -> Any:
    if not x.is_floating_point() or not x.ndim:
        return NotImplemented
    axes = list(dim or range(x.ndim))
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    mean = wide.mean(axes, keepdim=True)
    count = math.prod(x.shape[axis] for axis in axes) - (1 if correction is None else correction)
    centred = wide - mean
    variance = (centred * centred).sum(axes, keepdim=keepdim) / torch.sym_max(count, 0)
    return variance.to(x.dtype), (mean if keepdim else mean.squeeze(axes)).to(x.dtype)


def _variance(*args: Any, **kwargs: Any) -> Any:
    both = _variance_and_mean(*args, **kwargs)
    return both if both is NotImplemented else both[0]


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    table = get_decompositions([getattr(aten, name) for name in _NAMES.split()])
    return {**table, aten.var_mean.correction: _variance_and_mean, aten.var.correction: _variance}
