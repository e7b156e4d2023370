"""The `weight` of a binary layer, for code that expects a float layer's."""

from collections.abc import Sequence
from types import FunctionType
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_map_only

_PROPERTIES = ("shape", "ndim", "dtype", "device", "layout", "requires_grad", "is_cuda", "is_meta")
_METADATA = {getattr(Tensor, name).__get__ for name in _PROPERTIES}
_METADATA |= {Tensor.size, Tensor.dim, Tensor.numel}


def _without_override_check(function: Any) -> Any:
    """Returns a function of PyTorch's that runs its own body, whatever its arguments' classes."""
    names = {**function.__globals__, "has_torch_function": lambda _: False}
    return FunctionType(function.__code__, names, argdefs=function.__defaults__)


_attention = _without_override_check(functional.multi_head_attention_forward)


class LayerWeight(Tensor):
    """Stands for a layer's scaled weights, and makes them only when something needs their values.

    `linear(x, layer.weight, layer.bias)` runs the layer itself. PyTorch's fused transformer path
    refuses a subclass of Tensor, so it too falls back on calling the layer.
    """

    layer: Any

    def __new__(cls, layer: Any) -> Self:
        kernel = layer.kernel
        is_packed = layer._packed is not None
        source = kernel.words if is_packed else kernel.weight
        like = kernel if is_packed else kernel.weight
        weight = Tensor._make_wrapper_subclass(
            cls,
            (like.shape[0] // layer.planes, *like.shape[1:]),
            dtype=like.dtype,
            device=source.device,
            requires_grad=source.requires_grad,
        )
        weight.layer = layer
        return weight

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in _METADATA:
            with torch._C.DisableTorchFunctionSubclass():
                return func(*args, **kwargs)
        if func is functional.multi_head_attention_forward:
            return _attention(*args, **kwargs)
        if func is functional.linear and len(args) > 1 and isinstance(args[1], cls):
            layer = args[1].layer
            bias = args[2] if len(args) > 2 else kwargs.get("bias")
            if bias is layer.bias and args[1].ndim == 2:
                return layer._run(args[0])
        return cls.__torch_dispatch__(func, types, args, kwargs)

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        args, kwargs = tree_map_only(cls, lambda it: it.layer._scaled_weights(), (args, kwargs))
        return func(*args, **(kwargs or {}))
