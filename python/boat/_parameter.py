"""Learnable bits."""

import operator
import warnings
import weakref
from collections.abc import Callable, Iterable
from enum import IntEnum
from numbers import Integral
from typing import Any, Literal, Self

import torch
import torch.distributed as dist
from torch import Tensor, nn

from boat import _native
from boat._ops import ops
from boat._sharding import is_sharded, own_part


class Coding(IntEnum):
    """The two numbers that stand for a bit."""

    ZERO_ONE = 0
    PLUS_MINUS = 1


class Method(IntEnum):
    """How bits are trained: by a flip rule, or as one of the two baselines."""

    BOAT = 0
    STE = 1
    REAL = 2


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


_GROUPS = {"tensor": 0, "row": -1}  # As in C++'s Budget.


def _budget_of(ones: int | None, per: int | str) -> tuple[int, int] | None:
    if per not in _GROUPS and not (isinstance(per, Integral) and per >= 1):
        raise ValueError(
            f"boat.BinaryParameter: per must be 'tensor', 'row' or a number of bits, got {per!r}"
        )
    if ones is None and per != "tensor":
        raise ValueError(f"boat.BinaryParameter: per={per!r} needs a number of ones")
    if ones is None:
        return None
    return operator.index(ones), _GROUPS[per] if isinstance(per, str) else operator.index(per)


class BinaryParameter(nn.Module):
    """Learnable bits, each with its own noise temperature. Call it for the weights to use.

    In training each call draws new noise, and each rank of `torch.distributed` its own, even
    under one seed. In evaluation it gives the exact bits. Weights between the two bits, as in a
    moving average of a model, read as the nearer one.

    Args:
        bits: The first ones, of any shape: Boolean, or the coding's two values. Copied.
        temperature: The first noise scale, in [0, 0.5], or None for no noise.
        coding: The two values that the bits are read as.
        inertia: How much more evidence than a dense layer's these bits need before they flip.
        ones: An exact budget: this many bits are set at first, and after every step.
        per: What has that many ones: the whole "tensor", each "row", which is a slice along the
            first dimension, or every so many neighbours in a row. 2:4 sparsity is `ones=2, per=4`.
    """

    temperature: nn.Parameter | None
    inertia: float = 1
    _budget: tuple[int, int] | None = None

    def __init__(
        self,
        bits: Tensor,
        temperature: float | None = 0.2,
        coding: Coding = Coding.ZERO_ONE,
        *,
        inertia: float = 1,
        ones: int | None = None,
        per: int | Literal["tensor", "row"] = "tensor",
    ) -> None:
        super().__init__()
        self._budget = _budget_of(ones, per)
        self.inertia = inertia
        self.coding = Coding(coding)
        self._method = Method.BOAT
        # Bits on the meta device have no values to check, so one real bit stands in for them.
        sample = torch.ones((), dtype=torch.bool, device="cpu") if bits.is_meta else bits
        first = _native.Bits(sample, temperature, coding, None if bits.is_meta else self._budget)

        def adopt(values: Tensor, dtype: torch.dtype) -> nn.Parameter:
            values = bits if bits.is_meta else values
            return nn.Parameter(values.detach().to(dtype, copy=bits.is_meta))

        self.weight = adopt(first.weight, torch.get_default_dtype())
        self.register_parameter(
            "temperature",
            None if first.temperature is None else adopt(first.temperature, torch.float32),
        )
        _alive.add(self)

    @property
    def method(self) -> Method:
        """See `set_method`."""
        return self._method

    @property
    def ones(self) -> int | None:
        """The budget of each group of bits, or None if there is none."""
        return None if self._budget is None else self._budget[0]

    def forward(self) -> Tensor:
        rank = dist.get_rank() if is_distributed() else 0
        weights: Tensor = ops.read_bits(
            self.weight,
            self.temperature,
            self._method.value,
            self.coding.value,
            self.training,
            rank,
        )
        return weights

    def bits(self) -> Tensor:
        """Returns the current bits as a Boolean tensor."""
        holds_zeros = self._method == Method.BOAT and self.coding == Coding.ZERO_ONE
        return self.weight > (0.5 if holds_zeros else 0)

    def set_bits(self, values: Tensor, mask: Tensor | None = None) -> None:
        """Overwrites the bits, or those where the Boolean `mask` is true. They must meet any
        budget."""
        own_mask = None if mask is None else own_part(mask, self.weight)
        self._own_twin().set_bits(own_part(values, self.weight), own_mask)

    def set_firmness(self, firmness: Tensor) -> None:
        """Says how firm each bit is to start, from 0 to 255. Call it before the first step, until
        which `weight` lies between the two bits: the firmer, the nearer its own."""
        self._own_twin().set_firmness(own_part(firmness, self.weight))

    def train(self, mode: bool = True) -> Self:
        # On a GPU these checks would wait. There, a step reports bits that are not binary.
        if not mode and isinstance(self.weight, nn.Parameter) and self.weight.is_cpu:
            try:
                self._check(str(self), self.weight, self.temperature)
            except ValueError as error:
                warnings.warn(f"{error}. Did something else write to them?", stacklevel=2)
            if self.weight.grad is not None and self._own_twin().is_averaged():
                warnings.warn(
                    f"{self} has gradients, but is no longer binary. "
                    "Only boat.Optimizer may step it.",
                    stacklevel=2,
                )
        return super().train(mode)

    def extra_repr(self) -> str:
        noise = ", no noise" if self.temperature is None else ""
        budget = ""
        if self._budget is not None:
            ones, per = self._budget
            names = {number: name for name, number in _GROUPS.items()}
            budget = f", ones={ones}, per={names.get(per, per)!r}"
        return f"{list(self.weight.shape)}, {self.coding.name}{noise}{budget}"

    def _reads_exactly(self) -> bool:
        """Returns whether a call would just round the weights, which a layer does more cheaply."""
        if self._forward_hooks or self._forward_pre_hooks:
            return False
        is_exact = not self.training or (self.temperature is None and self._method != Method.REAL)
        return is_exact and type(self).forward is BinaryParameter.forward

    def _protected(self) -> list[Tensor | None]:
        return (
            [self.temperature, self.weight] if self._method == Method.BOAT else [self.temperature]
        )

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        # FSDP swaps the shards that an optimizer holds for whole tensors and back, so mark them.
        if is_sharded(value):
            vars(value)["_boat_protected"] = name == "temperature" or self._method == Method.BOAT

    def _own_twin(self) -> _native.Bits:
        """Returns a C++ parameter on the same memory: that of this process's part, if sharded."""
        temperature = None if self.temperature is None else own_part(self.temperature)
        return self._sharing(own_part(self.weight), temperature)

    def _sharing(self, weight: Tensor, temperature: Tensor | None) -> _native.Bits:
        spans_rows = self._budget and (self._budget[1] == _GROUPS["tensor"] or weight.dim() < 2)
        if spans_rows and is_sharded(self.weight):
            raise ValueError(
                f"{self} has a budget whose groups would span its shards. Leave it whole, or give "
                "each row a budget."
            )
        return _native.Bits.sharing(weight, temperature, self._method, self.coding, self._budget)

    def _twin(self) -> _native.Bits:
        """Returns a C++ parameter on the same tensors, for calls that need all the bits."""
        if is_sharded(self.weight):
            raise ValueError(
                f"{self} is sharded, and this call needs it whole. Load a full state dict into a "
                "copy of the model that is not sharded."
            )
        return self._own_twin()

    def _check(self, context: str, weight: Tensor, temperature: Tensor | None) -> None:
        """Raises a ValueError unless these tensors could be its own."""
        if weight.is_meta:
            return
        own_temperature = None if temperature is None else own_part(temperature, self.weight)
        self._own_twin().check_state(context, own_part(weight, self.weight), own_temperature)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        # Temperatures stay in float32, since Adam's steps would vanish in a shorter type.
        kept = [] if self.temperature is None else [self.temperature, self.temperature.grad]

        def convert(tensor: Tensor) -> Tensor:
            result = fn(tensor)
            is_cast = result.dtype != tensor.dtype and any(tensor is each for each in kept)
            return tensor.to(result.device) if is_cast else result

        super()._apply(convert, recurse)
        return self

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        weight = state_dict.get(prefix + "weight", self.weight)
        temperature = state_dict.get(prefix + "temperature", self.temperature)
        try:
            self._check(f"'{prefix}weight'", weight, temperature)
        except ValueError as error:
            rest[-1].append(str(error))  # The list of messages that load_state_dict raises.
        else:
            super()._load_from_state_dict(state_dict, prefix, *rest)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _alive.add(self)


_alive: weakref.WeakSet[BinaryParameter] = weakref.WeakSet()


def find_owners() -> dict[Tensor, BinaryParameter]:
    """Returns the module behind each weight and temperature, as optimizers get bare tensors."""
    return {tensor: owner for owner in list(_alive) for tensor in owner.parameters()}


def select_protected(tensors: Iterable[Tensor]) -> list[Tensor]:
    """Returns those that only BOAT may step: bits, and temperatures, which need its clip."""
    known = {id(tensor) for owner in list(_alive) for tensor in owner._protected()}
    return [it for it in tensors if id(it) in known or getattr(it, "_boat_protected", False)]


def set_method(model: nn.Module, method: Method) -> None:
    """Chooses how all bits in a model are trained, and keeps them. Call it before the optimizer."""
    found = [module for module in model.modules() if isinstance(module, BinaryParameter)]
    if not found:
        raise ValueError("boat.set_method: the model has no boat.BinaryParameter")
    for parameter in found:
        if parameter.ones is not None and method != Method.BOAT:
            raise ValueError(f"boat.set_method: {parameter} has a budget, which only BOAT keeps")
    for parameter in found:
        parameter._own_twin().set_method(Method(method))
        # REAL leaves temperatures unused, and DistributedDataParallel would wait for them.
        if parameter.temperature is not None and Method.REAL in (method, parameter.method):
            parameter.temperature.requires_grad_(method != Method.REAL)
        parameter._method = Method(method)
        parameter.weight = parameter.weight  # It marks a shard anew.
