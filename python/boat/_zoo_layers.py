"""The zoo's networks as PyTorch modules. C++ builds each network, and this mirrors its layers."""

from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn

from boat import _native
from boat._layers import BinaryConv2d, Sign


def untrained(description: str) -> _native.ZooModel:
    """Builds the model that a `model.json` describes, without using up random numbers."""
    with torch.random.fork_rng(devices=[]):
        return _native.ZooModel(description)


def mirror(layer: _native.ZooLayer, description: str, place: tuple[Any, ...]) -> nn.Module:
    """Returns a module with the layer's structure, whose tensors have the same names.

    Args:
        place: The network's name in the model, and then the position at each level within it.
    """
    constructor = layer.constructor()
    if constructor is None:
        return NativeLayer(layer, description, place)
    name, arguments = constructor
    arguments = tuple(tuple(it) if isinstance(it, list) else it for it in arguments)
    if name in ("Encoder", "Residual"):
        inner = enumerate(layer.layers())
        layers = nn.Sequential(*(mirror(it, description, (*place, i)) for i, it in inner))
        return Residual(layers) if name == "Residual" else nn.Sequential(OrderedDict(layers=layers))
    if name == "BinaryConv2d":
        return BinaryConv2d(*arguments[:-1], affine=arguments[-1])
    module: nn.Module = Sign() if name == "Sign" else getattr(nn, name)(*arguments)
    return module


class Residual(nn.Module):
    """Adds a branch's output to its input, which is pooled and repeated if the branch widens."""

    def __init__(self, branch: nn.Sequential) -> None:
        super().__init__()
        self.branch = branch
        norms = [it for it in branch if isinstance(it, nn.BatchNorm2d)]
        self.widens = norms[0].num_features != norms[-1].num_features

    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = self.branch(maps)
        if not self.widens:
            return maps + change
        smaller = nn.functional.avg_pool2d(maps, 2, ceil_mode=True)
        return torch.cat([smaller, smaller], 1) + change


class NativeLayer(nn.Module):
    """A layer that PyTorch lacks. Its tensors are ordinary ones; C++ computes on them."""

    def __init__(self, layer: _native.ZooLayer, description: str, place: tuple[Any, ...]) -> None:
        super().__init__()
        self._kind = layer.name().rpartition("::")[2].removesuffix("Impl")
        self._description = description
        self._place = place
        self._layer: _native.ZooLayer | None = layer
        for path, tensor in layer.parameters().items():
            owner, name = self._owner_of(path)
            owner.register_parameter(name, nn.Parameter(tensor.detach(), tensor.requires_grad))
        for path, tensor in layer.buffers().items():
            owner, name = self._owner_of(path)
            owner.register_buffer(name, tensor.detach())

    def forward(self, input: Tensor) -> Tensor:
        layer = self._native_layer()
        natives = layer.parameters() | layer.buffers()
        tensors = [getattr(*self._owner_of(path)) for path in natives]
        for native, tensor in zip(natives.values(), tensors, strict=True):
            native.requires_grad_(False).data = tensor.detach()
            native.requires_grad_(tensor.requires_grad)
        if not (torch.is_grad_enabled() and any(it.requires_grad for it in tensors)):
            return layer.forward(input, self.training)
        output: Tensor = _Forward.apply(layer, self.training, natives.values(), input, *tensors)
        return output

    def extra_repr(self) -> str:
        return self._kind

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_layer": None}

    def _native_layer(self) -> _native.ZooLayer:
        if self._layer is None:
            with torch.inference_mode(False):
                self._layer = untrained(self._description).networks()[self._place[0]]
            for position in self._place[1:]:
                self._layer = self._layer.layers()[position]
        return self._layer

    def _owner_of(self, path: str) -> tuple[nn.Module, str]:
        """Returns the module that holds a dotted path's tensor, and the tensor's name in it."""
        *parents, name = path.split(".")
        owner: nn.Module = self
        for parent in parents:
            if parent not in owner._modules:
                owner.add_module(parent, nn.Module())
            owner = owner.get_submodule(parent)
        return owner, name


class _Forward(torch.autograd.Function):
    """Runs a C++ layer, and hands the gradients of its tensors to their Python counterparts."""

    @staticmethod
    def forward(
        ctx: Any, layer: _native.ZooLayer, training: bool, natives: Any, input: Tensor, *_: Tensor
    ) -> Tensor:
        ctx.sources = [input.detach().requires_grad_(input.requires_grad), *natives]
        with torch.enable_grad():
            ctx.output = layer.forward(ctx.sources[0], training)
        output: Tensor = ctx.output.detach()
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        needed = ctx.needs_input_grad[3:]
        sources = [it for it, is_needed in zip(ctx.sources, needed, strict=True) if is_needed]
        found = iter(
            torch.autograd.grad(ctx.output, sources, gradient, retain_graph=True, allow_unused=True)
        )
        return None, None, None, *(next(found) if is_needed else None for is_needed in needed)
